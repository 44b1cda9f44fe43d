// Plays a session step by step. At the load, the documents fall through the funnel.
import { counted, el, prefersStillness } from "./dom.js";
import { createFunnel } from "./funnel.js";

const STEP_MS = 1300;
const OUTCOMES = { success: ["good", "Went well"], partial: ["warn", "Partly worked"], failure: ["bad", "Went wrong"] };

/** `onExplain(id)` is called to see the verdicts, with a document's id if one was clicked. */
export function mountPlayer(element, { scenario, speed, onExplain }) {
  const { steps, model } = scenario;
  const funnel = createFunnel(model, onExplain);
  const rows = [...steps.map((step) => stepRow(step, model.result, onExplain)), decisionRow(scenario.decision)];
  const load = steps.findIndex((step) => step.load);
  const button = el("button", { type: "button", class: "play", onclick: () => (timer ? pause() : play()) });
  const progress = el("span", { class: "muted small grow progress" });
  let done;
  let timer;

  function goTo(count) {
    const wasLoaded = done > load;
    done = count;
    rows.forEach((row, at) => {
      row.classList.toggle("ahead", at >= done);
      row.classList.toggle("now", at === done - 1);
    });
    if (done <= load) funnel.show(null);
    else if (!wasLoaded) funnel.show(model.result, Number(speed.value));
    progress.textContent = done < rows.length ? `Step ${done} of ${steps.length}` : "Finished";
  }

  function play() {
    if (done === rows.length) goTo(1);
    button.textContent = "Pause";
    // The load gets longer, for the documents to land.
    timer = setTimeout(() => {
      goTo(done + 1);
      if (done < rows.length) play();
      else pause();
    }, (STEP_MS * (done === load + 1 ? 2 : 1)) / Number(speed.value));
  }

  function pause() {
    clearTimeout(timer);
    timer = null;
    button.textContent = done < rows.length ? "Play" : "Replay";
  }

  element.replaceChildren(el("div", { class: "player" },
    el("div", {},
      el("div", { class: "row player-head" }, el("h2", {}, "What the agent did"), progress, button, speed),
      el("ol", { class: "steps" }, rows)),
    el("div", { class: "pg" },
      el("div", { class: "row player-head" }, el("h2", {}, "What it was given to read")), funnel.element)));
  goTo(prefersStillness() ? rows.length : 1);
  if (done < rows.length) play();
  else pause();
  return { destroy: pause };
}

function stepRow(step, result, onExplain) {
  const selected = result.units.filter((unit) => !unit.gate).length;
  return el("li", {},
    el("strong", {}, step.says),
    el("div", { class: "muted" }, el("code", {}, `${step.tool}  ${step.command}`)),
    step.load && el("div", { class: "row after" },
      el("span", { class: "tag good" }, `${counted(selected, "document")} given`),
      el("span", { class: "tag bad" }, `${result.units.length - selected} withheld`),
      el("button", { type: "button", class: "primary", onclick: () => onExplain() }, "See why")));
}

function decisionRow(decision) {
  const [tone, label] = OUTCOMES[decision.outcome];
  return el("li", {},
    el("strong", {}, "How it turned out"),
    el("div", { class: "card after" },
      el("div", {}, `It decided: ${decision.text}.`),
      el("p", { class: "muted" }, `Its own account: “${decision.thought}”`),
      el("div", {}, el("span", { class: `tag ${tone}` }, label), ` ${decision.result}`)));
}
