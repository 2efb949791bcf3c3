// Keys, and deciding without losing one's place. Every form also works without this script.
"use strict";

const one = (selector, within = document) => within?.querySelector(selector);
const rows = () => [...document.querySelectorAll(".entry")];
const boxes = () => [...document.querySelectorAll(".entry .tick [type=checkbox]")];
const ticked = () => boxes().filter((box) => box.checked);
const current = () => one(".entry.current");

function moveTo(row, scroll = true) {
  if (!row) return;
  current()?.classList.remove("current");
  row.classList.add("current");
  if (!scroll) return;
  row.focus({ preventScroll: true });
  row.scrollIntoView({ block: "nearest" });
}

function countTicks() {
  const all = one("#bulk [type=checkbox]");
  if (!all) return;
  const count = ticked().length;
  one("#bulk output").value = `${count} selected`;
  all.checked = count === boxes().length;
  all.indeterminate = count > 0 && !all.checked;
}

// Replace the page with the server's answer. The cursor goes by name, never by position: a
// dispute that arrives meanwhile must not slip under the next key press.
function show(fresh, undoing) {
  const before = rows().map((row) => row.dataset.site);
  const remaining = before.slice(Math.max(0, rows().indexOf(current())));
  one("#main").replaceWith(fresh);
  const named = new Map(rows().map((row) => [row.dataset.site, row]));
  const restored = undoing && rows().find((row) => !before.includes(row.dataset.site));
  const next = remaining.find((site) => named.has(site));
  const passed = rows().findLast((row) => before.includes(row.dataset.site));
  moveTo(restored || named.get(next) || passed?.nextElementSibling || passed || rows()[0]);
}

function complain(text) {
  one("#trouble span").textContent = text;
  one("#trouble").hidden = !text;
}

async function send(form, button) {
  const main = one("#main");
  if (main.ariaBusy) return;
  main.ariaBusy = "true";
  // The attribute: a button named "action" hides the form's property of that name.
  const address = form.getAttribute("action") ?? location.href;
  try {
    const body = new URLSearchParams(new FormData(form, button));
    const answer = await fetch(address, { method: "POST", body });
    const page = new DOMParser().parseFromString(await answer.text(), "text/html");
    if (one(".problem", page)) return complain(one(".problem", page).textContent);
    if (!one("#main", page)) return location.reload(); // the session has ended
    const kept = ticked().map((box) => box.value);
    show(one("#main", page), "batch" in form.elements);
    if (form.id !== "bulk" || one("#main .toast.error")) {
      for (const box of boxes()) box.checked = kept.includes(box.value);
    }
    countTicks();
    complain("");
  } catch {
    complain("The console did not answer. Reload the page to see what was saved.");
  } finally {
    main.ariaBusy = null;
  }
}

function press(key) {
  const selector = `[data-key="${CSS.escape(key)}"]`;
  const owner = ticked().length && "acd".includes(key) ? one("#bulk") : current();
  const control = one(selector, "u/?*".includes(key) ? document : owner);
  if (control?.matches("select, input:not([type=checkbox])")) control.focus();
  else control?.click();
  return control;
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (target.matches("select, input:not([type=checkbox])")) {
    if (key === "Escape") target.blur();
    if (key !== "Enter" || !target.matches("select") || !target.value) return;
    target.form.requestSubmit(target.nextElementSibling);
  } else if (key === "j" || key === "k") {
    moveTo(rows()[rows().indexOf(current()) + (key === "j" ? 1 : -1)]);
  } else if (event.repeat || !press(key)) {
    return; // a key that is held down must not label a whole page
  }
  event.preventDefault();
});

document.addEventListener("submit", (event) => {
  if (!event.target.matches("[data-swap]")) return;
  event.preventDefault();
  send(event.target, event.submitter);
});

// The second half of a double click would land on the site that has just moved up.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("[data-swap] button")) event.preventDefault();
});

document.addEventListener("change", ({ target }) => {
  if (target.matches("#bulk [type=checkbox]")) {
    for (const box of boxes()) box.checked = target.checked;
  }
  countTicks();
});

document.addEventListener("focusin", ({ target }) => moveTo(target.closest(".entry"), false));

moveTo(rows()[0], false);
countTicks();
