// The records that an agent found, read or changed in one session, with a preview of each.
import { el } from "./dom.js";
import { Refused, api, base } from "./page.js";

const POLL_MS = 10_000;
const FILTERS = { all: "All", reads: "Reads", writes: "Writes" };

const root = document.getElementById("activity");
const asked = { sessionId: root.dataset.session, agent: root.dataset.agent ?? "" };
let filter = "all";
let oldestFirst = false;
let found = null;
let hasEarlier = false;
let previewed = null;
let newest = 0;

const list = el("ul", { class: "plain", "aria-label": "Records" });
const state = el("p", { class: "muted", role: "status" }, "Loading…");
const earlier = el("button", { hidden: true, onclick: () => load(true) }, "Load earlier");
const latest = el("button", { hidden: true, onclick: () => load() }, "Back to the newest");
const order = el("button", { onclick: reverse }, "Newest first");
const filters = Object.entries(FILTERS).map(([name, label]) =>
  el("button", { "aria-pressed": String(name === filter), onclick: (event) => choose(name, event.target) }, label));
const cards = el("div", {},
  el("div", { class: "row" }, el("div", { class: "segments", role: "group", "aria-label": "Show" }, filters), el("span", { class: "grow" }), order),
  list, state, el("div", { class: "row" }, earlier, latest),
  el("p", { class: "muted small" }, "Reads are recorded on a best-effort basis. This is not a security audit log."));
const content = el("div", { onclick: follow });
const back = el("button", { onclick: closePreview }, "← Back");
const preview = el("div", { hidden: true }, back, content);

async function load(more = false) {
  const request = ++newest;
  const place = more ? { upper: found.upper, before: found.nextBefore } : {};
  const query = new URLSearchParams({ ...asked, filter, ...place });
  try {
    const page = await api(`activity?${query}`);
    if (request !== newest) return;
    found = more ? { ...page, items: [...found.items, ...page.items] } : page;
    hasEarlier = more;
    draw();
  } catch (error) {
    if (request !== newest) return;
    if (error instanceof Refused && error.status < 500) list.replaceChildren();
    state.textContent = error instanceof Refused ? error.message : "Offline. These are the last entries that were seen.";
  }
}

/** While earlier cards are shown the list keeps its place, and only loses what no longer stands. */
async function dropEnded() {
  const request = newest;
  const reply = await api(`activity/ended?${new URLSearchParams(asked)}`).catch(() => null);
  if (!reply || request !== newest) return;
  const ended = new Set(reply.ended.map((each) => `${each.vault} ${each.recordId}`));
  found.items = found.items.filter((item) => !ended.has(`${item.vault} ${item.recordId}`));
  draw();
}

function draw() {
  const kept = new Map([...list.children].map((item) => [item.dataset.key, item]));
  const items = (oldestFirst ? found.items.toReversed() : found.items).map((item) => {
    const key = `${item.sequence} ${item.title} ${noteOf(item)}`;
    return kept.get(key) ?? el("li", { "data-key": key }, card(item));
  });
  const focused = list.contains(document.activeElement) && document.activeElement;
  list.replaceChildren(...items);
  if (focused) focused.focus({ preventScroll: true });
  state.textContent = found.notices.join(" ") || (items.length ? "" : "No current record was found, read or changed here.");
  earlier.hidden = !found.nextBefore;
  latest.hidden = !hasEarlier;
}

function noteOf(item) {
  return [found.agents.length > 1 && item.agent, item.inEarlierStore && "in a store that it has left"].filter(Boolean).join(" · ");
}

function card(item) {
  const time = new Date(item.at).toLocaleTimeString([], { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
  return el("button", { onclick: (event) => openPreview({ agent: item.agent, vault: item.vault, record: item.recordId }, event.currentTarget) },
    el("span", { class: `tag ${item.action === "write" ? "good" : ""}` }, item.label),
    el("span", { class: "grow" }, item.title, noteOf(item) ? el("span", { class: "note muted small" }, noteOf(item)) : ""),
    el("time", { class: "when", datetime: item.at }, time));
}

function choose(name, button) {
  filter = name;
  filters.forEach((each) => each.setAttribute("aria-pressed", each === button));
  load();
}

function reverse() {
  oldestFirst = !oldestFirst;
  order.textContent = oldestFirst ? "Oldest first" : "Newest first";
  if (found) draw();
}

function openPreview(place, button) {
  previewed = { place, button, text: null };
  showPreview(true);
  content.replaceChildren(el("p", { class: "muted" }, "Loading…"));
  back.focus();
  loadPreview();
}

async function loadPreview() {
  const request = ++newest;
  const reply = await fetch(`${base}/activity/preview?${new URLSearchParams(previewed.place)}`).catch(() => null);
  const text = reply?.ok ? await reply.text() : "";
  const unreachable = !reply || reply.status >= 500;
  if (request !== newest || (previewed.text && (unreachable || text === previewed.text))) return;
  previewed.text = text;
  // The server has escaped everything in it.
  const article = new DOMParser().parseFromString(text, "text/html").querySelector("article");
  const failure = unreachable ? "Offline. The preview cannot be loaded." : "That record is no longer available.";
  content.replaceChildren(article ?? el("p", { class: "notice warn" }, failure));
}

function showPreview(shown) {
  preview.hidden = !shown;
  cards.hidden = shown;
}

function follow(event) {
  const target = event.target.closest("a")?.getAttribute("href");
  if (!target?.startsWith("#")) return;
  event.preventDefault();
  if (target.startsWith("#heading-")) return content.querySelector(`#${CSS.escape(decodeURIComponent(target.slice(1)))}`).scrollIntoView();
  openPreview({ ...previewed.place, record: decodeURIComponent(target.slice(1)) }, previewed.button);
}

function closePreview() {
  newest++;
  showPreview(false);
  previewed.button.focus();
  previewed = null;
  poll();
}

function poll() {
  if (document.hidden || !navigator.onLine || !root.checkVisibility()) return;
  if (previewed) loadPreview();
  else if (hasEarlier) dropEnded();
  else load();
}

root.append(cards, preview);
setInterval(poll, POLL_MS);
addEventListener("online", poll);
document.addEventListener("visibilitychange", poll);
new MutationObserver(poll).observe(root, { attributeFilter: ["hidden"] });
load();
