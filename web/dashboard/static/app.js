// Conveniences on top of pages that work without them.
"use strict";

const root = document.documentElement;

function announce(text) {
	document.getElementById("announcer").textContent = text;
}

// on handles an event for the elements that match a selector, now or later.
function on(type, selector, handle) {
	document.addEventListener(type, (event) => {
		const element = event.target.closest?.(selector);
		if (element) handle(element, event);
	});
}

function parse(html) {
	return new DOMParser().parseFromString(html, "text/html");
}

// The server draws times in the zone that this cookie names. The page is
// loaded again only if the cookie has just changed, so an unknown zone or
// refused cookies cannot make it loop.
function rememberZone() {
	const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
	const cookie = "hop_zone=" + encodeURIComponent(zone);
	const stored = () => document.cookie.split("; ").includes(cookie);
	if (stored()) return;
	const secure = location.protocol === "https:" ? "; Secure" : "";
	document.cookie = `${cookie}; Path=${root.dataset.home}; Max-Age=31536000; SameSite=Lax${secure}`;
	if (stored() && zone !== root.dataset.zone && "repeatable" in root.dataset) location.reload();
}
rememberZone();

// Browsers keep navigator.clipboard from plain HTTP, except on localhost.
function copyByCommand(text) {
	const fill = (event) => {
		event.clipboardData.setData("text/plain", text);
		event.preventDefault();
	};
	const selected = document.createElement("span");
	selected.className = "unseen";
	selected.textContent = text;
	document.body.append(selected);
	getSelection().selectAllChildren(selected); // Safari copies only with a selection
	document.addEventListener("copy", fill);
	const copied = document.execCommand("copy");
	document.removeEventListener("copy", fill);
	selected.remove();
	return copied;
}

on("click", "[data-copy]", async (button) => {
	const text = button.dataset.copy;
	const copied = navigator.clipboard
		? await navigator.clipboard.writeText(text).then(() => true, () => copyByCommand(text))
		: copyByCommand(text);
	if (!copied) return void prompt("Copy this:", text);
	button.classList.add("copied");
	announce("Copied.");
	setTimeout(() => {
		button.classList.remove("copied");
		announce("");
	}, 1500);
});

// A form with data-live names the element that shows its results.
let liveTimer, liveBusy;

function liveURL(form) {
	const url = new URL(form.action);
	url.search = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
	return url.href;
}

// The server finishes a search even if it is aborted, and a rare word makes it
// read every link. So one runs at a time, and what is typed meanwhile waits.
async function refresh(form) {
	clearTimeout(liveTimer);
	if (liveBusy) return;
	const url = liveURL(form);
	const shown = document.getElementById(form.dataset.live);
	shown.ariaBusy = liveBusy = true;
	const html = await fetch(url).then((response) => response.text()).catch(() => "");
	liveBusy = false;
	if (url !== liveURL(form)) return refresh(form);
	const fresh = parse(html).getElementById(form.dataset.live);
	if (!fresh) return location.assign(url); // an error, or the sign-in page
	shown.replaceWith(fresh);
	history.replaceState(null, "", url);
	announce(fresh.dataset.summary);
}

on("input", "form[data-live]", (form, event) => {
	clearTimeout(liveTimer);
	liveTimer = setTimeout(refresh, event.target.type === "search" ? 150 : 0, form);
});

// A select with data-options gets the rest of its options when it is about to be used.
async function loadOptions(select) {
	const url = select.dataset.options;
	delete select.dataset.options;
	const response = await fetch(url, { redirect: "error" }).catch(() => null);
	if (!response?.ok) return;
	const known = new Set([...select.options].map((option) => option.value));
	const options = [...parse(await response.text()).querySelectorAll("option")];
	select.append(...options.filter((option) => !known.has(option.value)));
}
on("pointerover", "select[data-options]", loadOptions);
on("focusin", "select[data-options]", loadOptions);

on("change", "form:has([data-tick-all]) [type=checkbox]", (box) => {
	const all = box.form.querySelector("[data-tick-all]");
	const boxes = [...box.form.querySelectorAll("[name=id]")];
	if (box === all) boxes.forEach((other) => (other.checked = all.checked));
	const ticked = boxes.filter((other) => other.checked).length;
	all.checked = ticked === boxes.length;
	all.indeterminate = ticked > 0 && !all.checked;
	box.form.querySelector("[data-ticked]").textContent = ticked ? `${ticked} selected` : "Select all";
});

// A second press of Enter must not make a second link or token.
on("submit", "form[data-once]", (form, event) => {
	if (form.ariaBusy) return event.preventDefault();
	form.ariaBusy = "true";
	setTimeout(() => (form.ariaBusy = null), 2000);
});

on("click", "[data-drag-only]", (_, event) => event.preventDefault());

document.addEventListener("keydown", (event) => {
	if (event.key === "Escape") document.querySelector(".drop[open]")?.removeAttribute("open");
});
document.addEventListener("click", (event) => {
	const open = document.querySelector(".drop[open]");
	if (open && !open.contains(event.target)) open.open = false;
});
