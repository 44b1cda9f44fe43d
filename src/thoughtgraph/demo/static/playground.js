// Controls, funnel and verdicts for one manifest. The visitor's changes are the address's fragment.
import { askFields, ruleFields, taskField } from "./controls.js";
import { counted, el } from "./dom.js";
import { createFunnel } from "./funnel.js";
import { createVerdicts, reason, verdictTag } from "./verdicts.js";

const TYPING_PAUSE_MS = 120;
const WIDE_PX = 720;

/**
 * `model` is what `playground.describe` returns. `evaluate(changes)` resolves to what
 * `playground.evaluate` returns; without it nothing can be edited. `message` is a warning to start with.
 * Returns `{openRules(id), isChanged(), destroy()}`.
 */
export function mountPlayground(element, { model, evaluate, message }) {
  const units = new Map(model.units.map((unit) => [unit.id, unit]));
  let changes = new Map();
  let result = model.result;
  // The changes that `result` is for.
  let answered = "";
  let errors = new Map();
  let editing = null;
  let timer;
  // Answers can arrive out of order, and only that to the newest question counts.
  let newest = 0;

  const form = { value: (key) => changes.get(key) ?? original(key), change };
  const [task, asked] = [taskField(form), askFields(form, model)];
  const funnel = createFunnel(model, openRules);
  const verdicts = createVerdicts(model, openRules);
  const summary = el("div", { class: "pg-summary grow", role: "status" });
  const notice = el("div", { class: "notice warn", role: "alert", hidden: true });
  const editor = el("div", { class: "pg-editor card", tabindex: -1, hidden: true });
  const yaml = el("pre", { tabindex: 0 });
  const takeAway = el("details", { class: "pg-yaml", hidden: true },
    el("summary", {}, "Your changes to the rules, as YAML"),
    el("p", { class: "muted small" }, "Put these lines in place of the same keys in your manifest."), yaml);
  const reset = el("button", { type: "button", onclick: () => start(new Map()) }, "Reset");
  const group = (name, fields) =>
    el("fieldset", { class: name, disabled: !evaluate }, fields.map((field) => field.element));
  const request = el("details", { class: "pg-request", open: (element.clientWidth || innerWidth) > WIDE_PX },
    el("summary", {}, "The agent and its limits"), group("pg-ask", asked));
  const root = el("div", { class: "pg" },
    group("pg-task", [task]), el("div", { class: "row pg-status" }, summary, reset), notice,
    el("div", { class: "pg-columns" }, request,
      el("div", {}, el("h2", {}, "Where each document stopped"), funnel.element),
      el("div", { class: "pg-why" }, el("h2", {}, "Why"), editor, takeAway, verdicts.element)));

  const allFields = () => [task, ...asked, ...(editing?.fields ?? [])];

  function ruleOf(key) {
    const [, id, rule] = key.match(/^unit\.(.*)\.(\w+)$/s) ?? [];
    return units.has(id) && Object.hasOwn(units.get(id).rules, rule) ? { id, rule } : null;
  }

  function original(key) {
    if (Object.hasOwn(model.ask, key)) return model.ask[key];
    const found = ruleOf(key);
    return found ? units.get(found.id).rules[found.rule] : undefined;
  }

  function change(key, value) {
    if (value === original(key)) changes.delete(key);
    else changes.set(key, value);
    notice.hidden = true;
    schedule(TYPING_PAUSE_MS);
  }

  const fragment = () => String(new URLSearchParams([...changes]));

  function writeAddress(hash) {
    const address = new URL(location);
    if (hash || address.hash.includes("=")) address.hash = hash;
    history.replaceState(history.state, "", address);
  }

  function schedule(delay) {
    const question = ++newest;
    // Kept at once, so that a reload loses nothing while an answer is awaited.
    writeAddress(fragment());
    root.classList.toggle("pg-stale", fragment() !== answered);
    clearTimeout(timer);
    timer = setTimeout(() => run(question), delay);
    root.setAttribute("aria-busy", true);
    reset.hidden = !changes.size;
    allFields().forEach((field) => field.refresh());
  }

  async function run(question) {
    let answer;
    try {
      const explain = evaluate && editing ? { explain: editing.id } : null;
      answer = changes.size || explain ? await evaluate({ ...Object.fromEntries(changes), ...explain }) : model.result;
    } catch (error) {
      answer = { failure: error.message };
    }
    if (question !== newest) return;
    errors = new Map(Object.entries(answer.errors ?? {}));
    if (answer.failure !== undefined) warn(`The gates could not be run, so this is the last good result. ${answer.failure}`);
    if (answer.units) [result, answered] = [answer, fragment()];
    // An address that is shared should hold no mistake.
    if (errors.size) writeAddress(answered);
    root.classList.remove("pg-stale");
    revealErrors();
    draw();
    root.setAttribute("aria-busy", false);
  }

  function revealErrors() {
    if (asked.some((field) => errors.has(field.key))) request.open = true;
    const broken = [...errors.keys()].map(ruleOf).filter(Boolean);
    if (broken.length && !broken.some(({ id }) => id === editing?.id)) buildEditor(broken[0].id);
  }

  function draw() {
    const selected = result.units.filter((unit) => !unit.gate).length;
    const waiting = !result.task && !selected;
    root.classList.toggle("pg-waiting", waiting);
    summary.replaceChildren(
      el("strong", {}, waiting
        ? `Type a task, to see which of the ${counted(result.units.length, "document")} the agent is given. `
        : `The agent is given ${selected} of ${counted(result.units.length, "document")}. `),
      errors.size
        ? el("span", { class: "bad" }, "This is the last good result: correct the marked field, or reset.")
        : el("span", { class: "muted" }, evaluate ? "Change anything, and the gates run again." : ""));
    funnel.show(waiting ? null : result);
    verdicts.show(result);
    takeAway.hidden = !result.yaml;
    yaml.textContent = result.yaml ?? "";
    drawFields();
  }

  function drawFields() {
    for (const field of allFields()) {
      field.refresh();
      field.complain(errors.get(field.key));
    }
    const verdict = result.units.find((unit) => unit.id === editing?.id);
    editing?.verdict.replaceChildren(verdictTag(verdict), " ", ...reason(verdict, model));
    editing?.remedy.replaceChildren(...(result.remedy?.id === editing.id ? advice(result.remedy) : []));
  }

  function advice(remedy) {
    const apply = () => {
      for (const [key, value] of Object.entries(remedy.changes)) change(key, value);
      editor.focus();
    };
    const words = el("span", { class: "grow" }, el("strong", {}, "The smallest change: "), `${remedy.words.join("; ")}.`);
    return remedy.changes ? [words, el("button", { type: "button", onclick: apply }, "Apply")] : [words];
  }

  function buildEditor(id) {
    editing = { id, fields: ruleFields(form, model, units.get(id)), verdict: el("p", { class: "small" }), remedy: el("div", { class: "row small pg-remedy" }) };
    editor.replaceChildren(
      el("div", { class: "row" },
        el("h3", { class: "grow" }, `Rules of ${id}`), el("button", { type: "button", onclick: closeRules }, "Close")),
      editing.verdict, editing.remedy, group("pg-rules", editing.fields));
    editor.hidden = false;
  }

  function openRules(id) {
    buildEditor(id);
    drawFields();
    editor.focus();
    if (evaluate && result.units.find((unit) => unit.id === id).gate) schedule(0);
  }

  function closeRules() {
    const row = [...root.querySelectorAll("[data-unit]")].find((each) => each.dataset.unit === editing.id);
    editing = null;
    editor.hidden = true;
    row?.querySelector("button").focus();
  }

  function warn(text) {
    notice.textContent = text;
    notice.hidden = false;
  }

  function start(wanted) {
    const ignored = [...wanted.keys()].filter((key) => !evaluate || original(key) === undefined);
    changes = new Map([...wanted].filter(([key]) => !ignored.includes(key)));
    notice.hidden = true;
    if (ignored.length) warn(`The address sets ${ignored.join(", ").slice(0, 200)}, which cannot be changed here and was left out.`);
    schedule(0);
  }

  function readAddress() {
    // A fragment such as #main is the host page's link to one of its parts.
    const isAnchor = location.hash && !location.hash.includes("=");
    start(isAnchor ? changes : new Map(new URLSearchParams(location.hash.slice(1))));
  }

  element.replaceChildren(root);
  draw();
  readAddress();
  if (message) warn(message);
  addEventListener("hashchange", readAddress);
  return {
    openRules,
    isChanged: () => changes.size > 0,
    destroy() {
      newest++;
      clearTimeout(timer);
      removeEventListener("hashchange", readAddress);
      root.remove();
    },
  };
}
