// Keeps the click id of a hop link on this site.
(() => {
	"use strict";
	const script = document.currentScript;
	const KEY = "hop_id", LIFE = 90 * 864e5;
	const arrived = new URLSearchParams(location.search).getAll(KEY).pop();
	let id = null, allowed = false, waiting = [];

	// Without storage, the id lasts for this page.
	function load() {
		id = arrived || null;
		try {
			const kept = JSON.parse(localStorage.getItem(KEY));
			if (id && id !== kept?.id) localStorage.setItem(KEY, JSON.stringify({ id, at: Date.now() }));
			else if (!id && Date.now() - kept?.at < LIFE) id = kept.id;
			else if (!id) localStorage.removeItem(KEY);
		} catch {}
	}

	// A form that goes to another site gets the id only if it has the field.
	function fill(form) {
		let field = form.querySelector("input[name=hop_id]");
		if (!field && id && new URL(form.getAttribute("action") || "", document.baseURI).origin === location.origin) {
			field = Object.assign(document.createElement("input"), { type: "hidden", name: KEY });
			form.append(field);
		}
		if (field && (id || !allowed)) field.value = id || "";
	}
	const fillAll = () => document.querySelectorAll("form").forEach(fill);

	function goal(name) {
		if (!allowed) waiting.push(name);
		else if (id) fetch(new URL("../api/v1/goals", script.src), {
			method: "POST", body: JSON.stringify({ clickId: id, name }), keepalive: true, credentials: "omit",
		}).catch(() => {});
	}

	function consent(given = true) {
		allowed = given;
		id = null;
		if (given) load();
		else try { localStorage.removeItem(KEY); } catch {}
		fillAll();
		for (const name of waiting.splice(0)) if (given) goal(name);
	}

	window.hop = { id: () => id, goal, consent };
	addEventListener("DOMContentLoaded", fillAll);
	addEventListener("submit", (event) => fill(event.target), true);
	if (script.dataset.goal) goal(script.dataset.goal);
	if (!("consent" in script.dataset)) consent();
})();
