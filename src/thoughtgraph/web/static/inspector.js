// What every page has: keys, the theme, dialogs, and a sign that something is loading.
import { offline } from "./live.js";
import { base, main, show } from "./page.js";

const root = document.documentElement;
const everywhere = document.getElementById("everywhere");
let going = 0;

function remember(name, value) {
  document.cookie = `thoughtgraph_${name}=${value}; path=${base}/; max-age=31536000; samesite=lax`;
}

function move(by) {
  const rows = [...main.querySelectorAll("[data-row]")].filter((row) => row.checkVisibility());
  const at = rows.indexOf(main.querySelector("[data-row]:focus") ?? main.querySelector("[data-row][aria-current]"));
  rows[Math.max(0, Math.min(at + by, rows.length - 1))]?.focus();
}

function enter(field) {
  field.focus();
  field.select();
}

/** A page marks a part that is still being worked out, and is fetched again until none is left. */
function complete() {
  if (!document.hidden && main.querySelector("[data-pending]")) show(location.href).catch(offline);
}

const KEYS = {
  "/": () => enter(main.querySelector("[data-search]") ?? everywhere),
  s: () => enter(everywhere),
  "?": () => document.getElementById("keys").showModal(),
  j: () => move(1),
  k: () => move(-1),
  g: () => (going = Date.now()),
  Escape: () => main.querySelector("[data-closes]:not([aria-current])")?.click(),
};

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented || document.querySelector("dialog[open]")) return;
  if (event.target.matches("input, textarea, select")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  const place = Date.now() - going < 1500 && [...document.querySelectorAll("[data-go]")].find((link) => link.dataset.go === event.key);
  going = 0;
  if (!place && !Object.hasOwn(KEYS, event.key)) return;
  event.preventDefault();
  if (place) place.click();
  else KEYS[event.key]();
});

addEventListener("click", ({ target }) => {
  const { opens, action } = target.closest("[data-opens], [data-action]")?.dataset ?? {};
  if (opens) document.getElementById(opens).showModal();
  if (action === "cancel") target.closest("dialog").close();
  if (action === "theme") {
    const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    root.dataset.theme = isDark ? "light" : "dark";
    remember("theme", root.dataset.theme);
  }
});

addEventListener("change", ({ target }) => {
  if (target.matches("[data-submits]")) target.form.requestSubmit();
});
// An empty field stays out of the address.
addEventListener("formdata", ({ formData }) => {
  for (const [name, value] of [...formData]) if (value === "") formData.delete(name);
});
addEventListener("submit", (event) => {
  if (!event.defaultPrevented && event.target.method !== "dialog") root.setAttribute("aria-busy", true);
});
addEventListener("pageshow", () => {
  root.removeAttribute("aria-busy");
  // Back would bring a control as it was left, beside results that are not for it.
  main.querySelectorAll("form:has([data-submits])").forEach((form) => setTimeout(() => form.reset()));
});

remember("zone", Intl.DateTimeFormat().resolvedOptions().timeZone);
addEventListener("shown", complete);
document.addEventListener("visibilitychange", complete);
// The first page is made before the server knows the time zone. A posted form cannot be fetched again.
const isInOtherZone = Number(main.dataset.minutesEast) !== -new Date().getTimezoneOffset();
if (isInOtherZone && !main.querySelector("[data-posted]")) show(location.href).catch(offline);
else complete();

// On a phone the navigation scrolls sideways.
const current = document.querySelector(".sidebar [aria-current]");
if (current) current.parentNode.scrollLeft = current.offsetLeft - innerWidth / 2;
