// The demo's playground, with the server running the gates.
import { el } from "./dom.js";
import { api } from "./page.js";
import { mountPlayground } from "./playground.js";

const element = document.getElementById("playground");
let mounted;

async function mount(notice) {
  const { model, address, version } = await api(`playground${location.search}`);
  // The address now names this manifest and request, so a newer trace cannot take their place.
  const query = `?${new URLSearchParams(address)}`;
  history.replaceState(history.state, "", query + location.hash);

  async function evaluate(changes) {
    const answer = await api(`playground/evaluate${query}`, changes);
    if (answer.version !== version) await mount("The manifest’s file has changed. These are its new rules.");
    return answer;
  }

  mounted?.destroy();
  mounted = mountPlayground(element, { model, evaluate, message: notice });
}

// Changes belong to one manifest. A form would carry them along in the address's fragment.
document.querySelector("select[name=manifest]")?.form.setAttribute("action", `${location.pathname}#`);
try {
  if (element) await mount();
} catch (error) {
  element.replaceChildren(el("div", { class: "notice bad", role: "alert" }, `The manifest cannot be loaded. ${error.message}`));
}
