// The gates from top to bottom, with each document beside the one that stopped it.
import { counted, el, prefersStillness } from "./dom.js";

export const QUESTIONS = {
  audience: "Written for this reader?",
  not_for: "Allowed for this task?",
  temporal: "In date?",
  deprecated: "Still in use?",
  supersession: "The newest version?",
  relevance: "About the task?",
  attestation: "Agent vouched for?",
  payment: "Agent able to pay?",
  access: "Agent permitted?",
  strict: "Fully approved?",
  max_units: "A place left?",
  money_budget: "Money left?",
  context_budget: "Room to read it?",
};
const MOST_CHIPS = 14;

/** `onPick(id)` is called when a document is clicked. */
export function createFunnel(model, onPick) {
  const ids = model.units.map((unit) => unit.id);
  const waiting = el("div", { class: "pg-chips" });
  const selected = el("div", { class: "pg-chips" });
  const rows = new Map(Object.keys(model.gates).map((gate) => [gate, gateRow(gate, model.gates[gate])]));
  const element = el("div", { class: "pg-funnel" },
    el("div", { class: "pg-tray" }, el("strong", {}, counted(ids.length, "document")),
      el("span", { class: "pg-legend muted small" }, "Each stops at the first check that it fails."), waiting),
    el("ol", {}, [...rows.values()].map((row) => row.element)),
    el("div", { class: "pg-tray pg-through" }, el("strong", {}, "Given to the agent"), selected));
  let chips = new Map();

  function fill(holder, units, tone) {
    const shown = units.slice(0, MOST_CHIPS).map(({ id, detail }) => {
      const chip = el("button", { type: "button", class: `pg-chip ${tone}`, title: detail, onclick: () => onPick(id) }, id);
      chips.set(id, chip);
      return chip;
    });
    holder.replaceChildren(...shown);
    const more = units.length - shown.length;
    if (more) holder.append(el("span", { class: "muted small" }, `and ${more.toLocaleString("en")} more`));
  }

  function places() {
    const frame = element.getBoundingClientRect();
    return new Map([...chips].filter(() => frame.width).map(([id, chip]) => {
      const box = chip.getBoundingClientRect();
      return [id, { x: box.left - frame.left, y: box.top - frame.top }];
    }));
  }

  /** Without a result the documents wait at the top. Each moves on from wherever it was. */
  function show(result, speed = 1) {
    const before = places();
    const stoppedAt = (gate) => result?.units.filter((unit) => unit.gate === gate) ?? [];
    chips = new Map();
    fill(waiting, result ? [] : ids.map((id) => ({ id })), "");
    fill(selected, stoppedAt(null), "good");
    if (result && !selected.firstChild) selected.append(el("span", { class: "muted" }, "Nothing"));
    for (const [gate, row] of rows) {
      row.show(result?.funnel.find((each) => each.gate === gate), ids.length);
      fill(row.chips, stoppedAt(gate), "bad");
    }
    if (!result || prefersStillness()) return;
    for (const [id, now] of places()) {
      if (before.has(id)) fall(chips.get(id), before.get(id).x - now.x, before.get(id).y - now.y, speed);
    }
  }

  return { element, show };
}

function fall(chip, x, y, speed) {
  if (!x && !y) return;
  const frames = { transform: [`translate(${x}px, ${y}px)`, "none"] };
  chip.animate(frames, { duration: (250 + Math.abs(y) * 2) / speed, easing: "ease-in-out" });
}

function gateRow(gate, meaning) {
  const [passed, stopped] = ["pg-passed", "pg-stopped"].map((name) => el("span", { class: name }));
  const count = el("span", { class: "pg-count muted small" });
  const chips = el("div", { class: "pg-chips" });
  const element = el("li", { "data-gate": gate },
    el("div", { class: "pg-gate", title: `Stops a document that ${meaning}` },
      QUESTIONS[gate], el("code", { class: "muted" }, gate)),
    el("div", { class: "pg-bar" }, passed, stopped), count, chips);

  function show(row, total) {
    const share = (units) => `${(100 * units) / (total || 1)}%`;
    passed.style.width = share(row?.passed ?? 0);
    stopped.style.width = share(row ? row.reached - row.passed : 0);
    count.textContent = row ? `${row.passed}/${row.reached}` : "";
    count.title = row ? `${row.passed} of ${row.reached} passed` : "";
  }

  return { element, chips, show };
}
