// The fields of the ask and of a unit's rules. Every value is text; Python decides what is valid.
import { el } from "./dom.js";

let fieldsMade = 0;

/** `form` has `value(key)` and `change(key, text)`. A field is `{key, element, refresh, complain}`. */
function field(form, key, label, { hint, input = el("input", { type: "text" }), extra, onRefresh } = {}) {
  const id = `pg-field-${++fieldsMade}`;
  const isFlag = input.type === "checkbox";
  const message = el("div", { id: `${id}-error`, class: "pg-error bad small", "aria-live": "polite" });
  Object.assign(input, { id, name: key, autocomplete: "off", spellcheck: false });
  input.setAttribute("aria-describedby", `${id}-hint ${id}-error`);
  input.addEventListener("input", () => form.change(key, isFlag ? String(input.checked) : input.value));
  const element = el("div", { class: isFlag ? "pg-field pg-flag" : "pg-field" },
    el("label", { for: id }, label), input, extra,
    el("div", { id: `${id}-hint`, class: "pg-hint muted small" }, hint), message);
  return {
    key,
    element,
    refresh() {
      const value = form.value(key);
      if (isFlag) input.checked = value === "true";
      else if (input.value !== value) input.value = value;
      onRefresh?.(value);
    },
    complain(text = "") {
      if (message.textContent !== text) message.textContent = text;
      input.setAttribute("aria-invalid", Boolean(text));
    },
  };
}

const typed = (type, placeholder) => el("input", { type, placeholder });

/** Free text, with a button for each name that the manifest mentions. */
function names(form, key, label, hint, choices, { single = false, placeholder = "None" } = {}) {
  const held = () => form.value(key).split(",").map((name) => name.trim()).filter(Boolean);
  const toggle = (name) => {
    const others = single ? [] : held().filter((each) => each !== name);
    form.change(key, (held().includes(name) ? others : [...others, name]).join(", "));
  };
  const buttons = choices.slice(0, 12).map((name) =>
    el("button", { type: "button", class: "pg-choice", onclick: () => toggle(name) }, name));
  return field(form, key, label, {
    hint,
    input: typed("text", placeholder),
    extra: buttons.length > 0 && el("div", { class: "pg-chips" }, buttons),
    onRefresh: () => buttons.forEach((button) => button.setAttribute("aria-pressed", held().includes(button.textContent))),
  });
}

function limit(form, model, key, label, hint, step) {
  const most = Math.max(model.totals[key], Number(model.ask[key]), step * 10);
  const slider = el("input", {
    type: "range", min: 0, max: (Math.ceil(most / step) * step).toFixed(2), step, "aria-label": `${label}, slider`,
    oninput: () => form.change(key, slider.value),
  });
  const made = field(form, key, label, {
    hint,
    input: el("input", { type: "text", inputmode: "decimal", placeholder: key !== "max_units" && "No limit" }),
    extra: slider,
    onRefresh(value) {
      const number = Number(value.replaceAll(",", "") || slider.max);
      if (Number.isFinite(number)) slider.value = number;
    },
  });
  made.element.classList.add("pg-limit");
  return made;
}

export const taskField = (form) => field(form, "task", "The agent’s task");

export function askFields(form, model) {
  const { choices } = model;
  return [
    field(form, "as_of", "Date", { input: typed("date") }),
    field(form, "role", "Role", { hint: choices.role.length > 0 && `Documents here are for: ${choices.role.slice(0, 8).join(", ")}.` }),
    names(form, "credentials", "Credentials", "Permissions that it holds.", choices.credentials),
    names(form, "payment_methods", "Ways to pay", choices.payment_methods.includes("x402") && "x402 pays for each request.", choices.payment_methods),
    names(form, "attestation", "Attestation", "Who vouches for the agent.", choices.attestation, { single: true }),
    field(form, "strict", "Strict mode", { hint: "Stop anything not fully approved.", input: typed("checkbox") }),
    limit(form, model, "max_units", "Most documents", "", 1),
    limit(form, model, "budget", `Money (${model.currency})`, "", 0.05),
    limit(form, model, "context_budget", "Tokens", "How much text it can take in.", 100),
  ];
}

export function ruleFields(form, model, unit) {
  const rule = (name, label, input) => field(form, `unit.${unit.id}.${name}`, label, { input });
  const levels = ["public", "authenticated", "restricted"].map((level) => el("option", {}, level));
  return [
    rule("triggers", "Triggers"),
    rule("audience", "Written for", typed("text", "Anyone")),
    rule("valid_from", "Valid from", typed("date")),
    rule("valid_until", "Valid until", typed("date")),
    rule("not_for", "Not for tasks about"),
    rule("superseded_by", "Replaced by", typed("text", "Nothing")),
    rule("access", "Access", el("select", {}, levels)),
    rule("auth_scope", "Credentials needed", typed("text", "None")),
    rule("price", "Price per request", typed("text", "None")),
    rule("size_tokens", "Size in tokens"),
    rule("deprecated", "Deprecated", typed("checkbox")),
    ["skill", "playbook"].includes(unit.kind) && rule("load_eligible", "Approved to load", typed("checkbox")),
  ].filter(Boolean);
}
