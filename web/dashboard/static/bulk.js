// Ticking links in the list, and the pages of bulk changes. It uses app.js.
"use strict";

// "Select all" ticks the links of this page. A second box then offers all that match, on every page.
on("change", "form:has([data-tick-all]) [type=checkbox]", (box) => {
	const all = box.form.querySelector("[data-tick-all]");
	const matching = box.form.querySelector("[name=matching]");
	const boxes = [...box.form.querySelectorAll("[name=id]")];
	if (box === all || (box === matching && box.checked)) boxes.forEach((other) => (other.checked = box.checked));
	const ticked = boxes.filter((other) => other.checked).length;
	all.checked = ticked === boxes.length;
	all.indeterminate = ticked > 0 && !all.checked;
	if (matching && !all.checked) matching.checked = false;
	box.form.querySelector("[data-ticked]").textContent = matching?.checked ? "All matching" : `${ticked} selected`;
});

// Enter on a checkbox of the list moves to the actions, and Escape moves back.
let lastCheckbox;

function focusActions(checkbox, event) {
	event.preventDefault();
	lastCheckbox = checkbox;
	document.getElementById("bulk").focus();
}
on("keydown", ".tick input", (box, event) => event.key === "Enter" && focusActions(box, event));
on("click", "[href='#bulk']", (link, event) => focusActions(link.closest("li").querySelector("input"), event));
on("keydown", "#bulk", (bar, event) => {
	if (event.key === "Escape") lastCheckbox?.focus();
	if (event.key === "Enter" && event.target.name === "tag") bar.querySelector("[value=tag]").click();
});

// A preview goes once its form is edited, so that nobody starts the old change by mistake.
on("input", "form[data-hides]", (form) => document.getElementById(form.dataset.hides)?.remove());

// The page of a running job follows it. The buttons are replaced only at its end, so they keep the focus.
async function followJob() {
	const html = await fetch(location.href).then((response) => response.text()).catch(() => null);
	if (html === null) return void setTimeout(followJob, 3000);
	const fresh = parse(html).getElementById("job");
	if (!fresh) return;
	if ("running" in fresh.dataset) {
		document.getElementById("job-progress").replaceWith(fresh.querySelector("#job-progress"));
		return void setTimeout(followJob, 1000);
	}
	document.getElementById("job").replaceWith(fresh);
	announce(fresh.dataset.summary);
}
if (document.querySelector("#job[data-running]")) setTimeout(followJob, 500);
