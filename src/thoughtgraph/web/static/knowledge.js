// The Knowledge page's address, suggestions, hand-off and changes of membership.
import { el } from "./dom.js";
import { offline } from "./live.js";
import { Refused, api, base, main, show } from "./page.js";

const TYPING_PAUSE_MS = 200;
const suggestions = () => document.getElementById("suggestions");
const viewing = () => ({ agent: main.dataset.agent, vault: main.dataset.vault });
let typing;
let newest = 0;
// A change of membership applies only to the stores as they were when its dialog opened.
let revisionSeen;
let redrawn = Promise.resolve();

function pinAddress() {
  if (main.dataset.address) history.replaceState(null, "", main.dataset.address + location.hash);
  // The sidebar's link names no agent, and leads to the one that was shown last.
  if (main.dataset.agent) document.cookie = `thoughtgraph_agent=${encodeURIComponent(main.dataset.agent)}; path=${base}/; samesite=lax`;
}

function closeSuggestions() {
  newest++;
  clearTimeout(typing);
  suggestions()?.replaceChildren();
}

async function suggest(input) {
  const request = newest;
  const found = await api(`suggestions?${new URLSearchParams({ ...viewing(), q: input.value })}`).catch(() => ({ hits: [] }));
  if (request !== newest) return;
  suggestions().replaceChildren(...found.hits.map((hit) =>
    el("li", {}, el("a", { class: "item", href: input.form.dataset.record + encodeURIComponent(hit.id) },
      el("span", { class: "grow" }, hit.title), el("span", { class: "tag" }, hit.type ?? hit.kind)))));
}

function openHandOff(dialog, written) {
  const text = dialog.querySelector("textarea");
  const endOfOpening = written.indexOf("\n");
  text.value = written;
  dialog.querySelector("[role=status]").textContent = "";
  dialog.showModal();
  text.setSelectionRange(endOfOpening, endOfOpening);
  text.scrollTop = 0;
}

async function copy(dialog) {
  const text = dialog.querySelector("textarea");
  const said = dialog.querySelector("[role=status]");
  try {
    await navigator.clipboard.writeText(text.value);
    said.textContent = "Copied.";
  } catch {
    text.select();
    said.textContent = "The text is selected. Copy it with your keyboard.";
  }
}

function redraw() {
  redrawn = show(location.href).catch(offline);
}

async function changeMembership(form) {
  const change = Object.fromEntries(new FormData(form));
  const result = await api("membership", { ...change, expectedRevision: await revisionSeen })
    .catch((error) => (error instanceof Refused ? error : { message: "The server cannot be reached. Try again." }));
  if (result.outcome !== "applied") {
    form.querySelector("[role=alert]").textContent = result.message;
    return;
  }
  const address = new URL(location);
  address.searchParams.delete("p.vault");
  location.replace(address);
}

addEventListener("input", ({ target }) => {
  if (!target.closest("#search")) return;
  closeSuggestions();
  if (target.value.trim() && main.dataset.vault) typing = setTimeout(() => suggest(target), TYPING_PAUSE_MS);
});

main.addEventListener("keydown", (event) => {
  const stops = [...(event.target.closest("#search")?.querySelectorAll("[data-search], a") ?? [])];
  if (stops.length < 2) return;
  const at = stops.indexOf(event.target);
  const next = { ArrowDown: at + 1, ArrowUp: at - 1, Escape: 0 }[event.key];
  if (next === undefined) return;
  event.preventDefault();
  stops[next]?.focus();
  if (event.key === "Escape") closeSuggestions();
});

addEventListener("click", ({ target }) => {
  const { handOff, action } = target.closest("[data-hand-off], [data-action]")?.dataset ?? {};
  const dialog = document.getElementById("hand-off");
  if (!target.closest("#search")) closeSuggestions();
  if (handOff) openHandOff(dialog, handOff);
  if (action === "copy") copy(dialog);
  if (action === "checkpoint") api(`checkpoint?${new URLSearchParams(viewing())}`, {}).then(() => show(location.href)).catch(offline);
});

main.addEventListener("click", ({ target }) => {
  if (!target.closest("#agents [data-opens]")) return;
  revisionSeen = redrawn.then(() => Number(document.getElementById("agents").dataset.revision));
});

// An open dialog is never redrawn, so it catches up as it closes.
main.addEventListener("click", ({ target }) => target.matches("#agents [data-action=cancel]") && redraw());
main.addEventListener("cancel", ({ target }) => target.closest("#agents") && redraw(), true);

main.addEventListener("submit", (event) => {
  if (!event.target.matches("[data-membership]")) return;
  event.preventDefault();
  changeMembership(event.target);
});

addEventListener("shown", pinAddress);
pinAddress();
