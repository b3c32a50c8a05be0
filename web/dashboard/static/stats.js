// Keeps a page of statistics up to date while it is open. It loads the page again, and copies
// what has changed in each element with data-updates. Nodes that stay are not replaced, so
// the focus, the scroll position and whatever the reader has unfolded stay too.
"use strict";

function sameKind(shown, fresh) {
	return shown.nodeName === fresh.nodeName && shown.id === fresh.id;
}

function copyChanges(shown, fresh) {
	if (shown.nodeType !== Node.ELEMENT_NODE) {
		if (shown.nodeValue !== fresh.nodeValue) shown.nodeValue = fresh.nodeValue;
		return;
	}
	for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
		const value = fresh.getAttribute(name);
		if (name === "open" || value === shown.getAttribute(name)) continue;
		if (value === null) shown.removeAttribute(name);
		else shown.setAttribute(name, value);
	}
	const unused = [...shown.childNodes];
	for (const child of [...fresh.childNodes]) {
		const at = unused.findIndex((node) => sameKind(node, child));
		// Text is matched only in place, so that it never pushes out an element.
		if (at < 0 || (at > 0 && child.nodeType !== Node.ELEMENT_NODE)) {
			shown.insertBefore(child, unused[0] ?? null);
			continue;
		}
		unused.splice(0, at).forEach((node) => node.remove());
		copyChanges(unused.shift(), child);
	}
	unused.forEach((node) => node.remove());
}

function showUpdate(page) {
	const focused = document.activeElement;
	const target = focused.getAttribute("href");
	const card = focused.closest("section[id]");
	for (const shown of document.querySelectorAll("[data-updates]")) {
		const fresh = page.getElementById(shown.id);
		if (fresh) copyChanges(shown, fresh);
	}
	// The focus follows a row that has changed its rank.
	if (!card || !target || (focused.isConnected && focused.getAttribute("href") === target)) return;
	const moved = [...card.querySelectorAll("a")].find((link) => link.getAttribute("href") === target);
	moved?.closest("details")?.setAttribute("open", "");
	moved?.focus({ preventScroll: true });
}

const shortestPause = 15_000;
let nextUpdate = Date.now() + shortestPause;

async function updateStats() {
	nextUpdate = Infinity;
	const started = Date.now();
	try {
		const response = await fetch(location.href, { redirect: "manual" });
		const busy = response.status === 429 || response.status >= 500;
		const page = parse(await response.text());
		if (response.ok && page.getElementById("stats")) showUpdate(page);
		else if (!busy) return void (document.getElementById("updating").textContent = "Updates have stopped. Load the page again.");
	} catch {
		// The network is away. The next try may find it again.
	}
	// A slow report is asked for less often, so that open pages cannot keep the server busy.
	nextUpdate = Date.now() + Math.max(shortestPause, 30 * (Date.now() - started));
}

if (document.getElementById("updating")) {
	setInterval(() => {
		if (!document.hidden && Date.now() >= nextUpdate && document.getElementById("updating")) updateStats();
	}, 1000);
}
