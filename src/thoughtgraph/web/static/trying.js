// The demo's playground, with the server running the gates.
import { el } from "./dom.js";
import { api } from "./page.js";
import { mountPlayground } from "./playground.js";

const element = document.getElementById("playground");
try {
  if (element) {
    const { model } = await api(`playground${location.search}`);
    mountPlayground(element, { model, evaluate: (changes) => api(`playground/evaluate${location.search}`, changes) });
  }
} catch (error) {
  element.replaceChildren(el("div", { class: "notice bad", role: "alert" }, `The manifest cannot be loaded. ${error.message}`));
}
