// The page. The address's query holds the scenario, the tier and the tab.
import { el } from "./dom.js";
import { QUESTIONS } from "./funnel.js";
import { mountPlayer } from "./player.js";
import { mountPlayground } from "./playground.js";
import { createPython } from "./python.js";

const VIEWS = ["steps", "decisions"];
const TIERS = {
  starter: "A few documents and the simplest rules.",
  standard: "More documents, and more reasons to withhold one.",
  advanced: "Strict mode, and tighter limits on what is loaded.",
};
const byId = (id) => document.getElementById(id);
const { editable, scenarios } = await (await fetch("scenarios.json")).json();
const stories = scenarios.filter((each) => each.tier === "starter");
const python = createPython((loading) => { byId("loading").hidden = !loading; });
const speed = el("select", { "aria-label": "Speed" },
  [0.5, 1, 2, 4].map((times) => el("option", { value: times, selected: times === 1 }, `${times}×`)));
let state = {};
let player;
let playground;

function readAddress() {
  const query = new URLSearchParams(location.search);
  const problems = [];
  const pick = (name, known, fallback = known[0]) => {
    const given = query.get(name) ?? fallback;
    if (known.includes(given)) return given;
    problems.push(`There is no ${name} “${given.slice(0, 40)}”, so this is ${fallback}.`);
    return fallback;
  };
  show({
    scenario: pick("scenario", stories.map((story) => story.name)),
    tier: pick("tier", Object.keys(TIERS)),
    view: pick("view", VIEWS, location.hash ? "decisions" : "steps"),
  });
  byId("address-problem").textContent = problems.join(" ");
  byId("address-problem").hidden = !problems.length;
}

const sameScenario = (next) => next.scenario === state.scenario && next.tier === state.tier;

function go(change) {
  const next = { ...state, ...change };
  const query = `?${new URLSearchParams(next)}`;
  // Changes belong to one manifest, so they are left behind with it.
  if (sameScenario(next)) history.replaceState(null, "", query + location.hash);
  else history.pushState(null, "", query);
  byId("address-problem").hidden = true;
  show(next);
}

function show(next) {
  const moved = !sameScenario(next);
  state = next;
  for (const button of document.querySelectorAll("[data-choose]")) {
    button.setAttribute("aria-current", state[button.dataset.choose] === button.value);
  }
  for (const view of VIEWS) byId(view).hidden = view !== state.view;
  if (moved) mount(scenarios.find((each) => each.name === state.scenario && each.tier === state.tier));
  byId("steps-unchanged").hidden = state.view !== "steps" || !playground.isChanged();
}

function mount(scenario) {
  const { manifest, ask, model } = scenario;
  player?.destroy();
  playground?.destroy();
  document.title = `${scenario.title}, ${scenario.tier} · thoughtgraph demo`;
  byId("tier-note").textContent = TIERS[scenario.tier];
  byId("story").textContent = scenario.blurb;
  byId("source").textContent = scenario.source;
  const evaluate = editable ? (changes) => python({ manifest, ask, changes }) : null;
  playground = mountPlayground(byId("playground"), { model, evaluate });
  player = mountPlayer(byId("steps"), { scenario, speed, onExplain });
}

function onExplain(id) {
  go({ view: "decisions" });
  if (id) playground.openRules(id);
  else document.querySelector("[value=decisions]").focus();
}

function onKey(event) {
  const typing = event.target.matches("select, input:not([type=range], [type=checkbox])");
  if (event.key !== "g" || typing || event.ctrlKey || event.metaKey || event.altKey) return;
  go({ view: VIEWS.find((view) => view !== state.view) });
}

const choice = (name, value, ...content) => el("button", { type: "button", "data-choose": name, value }, ...content);

byId("stories").append(...stories.map((story) =>
  choice("scenario", story.name, el("strong", {}, story.title), el("span", { class: "muted small" }, story.blurb))));
byId("tiers").append(...Object.keys(TIERS).map((tier) => choice("tier", tier, tier)));
byId("gates").append(...Object.entries(scenarios[0].model.gates).map(([gate, meaning]) =>
  el("li", {}, el("strong", {}, QUESTIONS[gate]), " ", el("code", { class: "muted" }, gate),
    el("div", { class: "muted" }, `Stops a document that ${meaning}.`))));
for (const button of document.querySelectorAll("[data-choose]")) {
  button.addEventListener("click", () => go({ [button.dataset.choose]: button.value }));
}
byId("read-only").hidden = editable;
byId("unstarted").hidden = true;
byId("demo").hidden = false;
addEventListener("keydown", onKey);
addEventListener("popstate", readAddress);
readAddress();
