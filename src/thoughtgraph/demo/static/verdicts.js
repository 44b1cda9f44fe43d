// Each document's verdict, in plain words.
import { el } from "./dom.js";

const PAGE = 40;
const SEARCH_FROM = 15;

export function verdictTag(verdict) {
  return verdict.gate
    ? el("span", { class: "tag bad" }, `✗ skipped at ${verdict.gate}`)
    : el("span", { class: "tag good", title: "How well it matches the task, from 0 to 1" }, `✓ selected · ${verdict.score.toFixed(2)}`);
}

export function reason(verdict, model) {
  // This gate's detail would only repeat its meaning.
  if (verdict.gate === "deprecated") return ["It is marked deprecated: its owners say not to use it."];
  if (verdict.gate) return [`It ${model.gates[verdict.gate]}. `, el("span", { class: "muted" }, sentence(verdict.detail))];
  const words = verdict.matched.map((word) => `“${word}”`).join(", ");
  const caveats = verdict.caveats.map((caveat) => el("span", { class: "warn" }, ` Caveat: ${caveat}.`));
  return [words ? `It passed every gate, and shares ${words} with the task.` : `It passed every gate. ${sentence(verdict.detail)}`, ...caveats];
}

const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;

/** `onPick(id)` is called to open a document's rules. */
export function createVerdicts(model, onPick) {
  const intents = new Map(model.units.map((unit) => [unit.id, unit.intent]));
  const original = new Map(model.result.units.map((unit) => [unit.id, unit.gate]));
  const list = el("ul", { class: "pg-verdicts" });
  const more = el("button", { type: "button", onclick: () => show(latest, room + PAGE) }, "Show more");
  const search = el("input", {
    type: "search", class: "pg-search", placeholder: "Find a document", "aria-label": "Find a document",
    hidden: model.units.length <= SEARCH_FROM, oninput: () => show(latest, PAGE),
  });
  let latest;
  let room = PAGE;

  function row(verdict) {
    const { id, gate } = verdict;
    return el("li", { "data-unit": id, "data-gate": gate ?? "" },
      el("div", { class: "row" },
        el("strong", {}, id), verdictTag(verdict),
        original.get(id) !== gate && el("span", { class: "tag accent" }, "changed"),
        el("button", { type: "button", class: "pg-link", "aria-label": `Rules of ${id}`, onclick: () => onPick(id) }, "Rules")),
      el("div", { class: "muted small" }, intents.get(id)),
      el("div", { class: "pg-reason small" }, reason(verdict, model)));
  }

  function show(result, rows = room) {
    [latest, room] = [result, rows];
    const wanted = search.value.trim().toLowerCase();
    const found = result.units.filter(({ id }) => `${id} ${intents.get(id)}`.toLowerCase().includes(wanted));
    list.replaceChildren(...found.slice(0, room).map(row));
    if (!found.length) list.append(el("li", { class: "muted" }, "No document has that in its id or intent."));
    more.hidden = found.length <= room;
  }

  return { element: el("div", {}, search, list, more), show };
}
