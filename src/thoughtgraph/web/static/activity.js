// The records that an agent found, read or changed in one session, with a preview of each.
import { el } from "./dom.js";
import { Refused, api, base } from "./page.js";

const POLL_MS = 10_000;
const FILTERS = { all: "All", reads: "Reads", writes: "Writes" };

const root = document.getElementById("activity");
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
  const place = more ? { agent: found.agent, upper: found.upper, before: found.nextBefore } : { agent: root.dataset.agent ?? "" };
  const query = new URLSearchParams({ sessionId: root.dataset.session, filter, ...place });
  try {
    const page = await api(`activity?${query}`);
    if (request !== newest) return;
    const adds = more && page.vault === found.vault;
    if (more && !adds) return load();
    found = adds ? { ...page, items: [...found.items, ...page.items] } : page;
    hasEarlier = adds;
    draw();
  } catch (error) {
    if (request !== newest) return;
    if (error instanceof Refused && error.status < 500) list.replaceChildren();
    state.textContent = error instanceof Refused ? error.message : "Offline. These are the last entries that were seen.";
  }
}

function draw() {
  const kept = new Map([...list.children].map((item) => [item.dataset.key, item]));
  const items = (oldestFirst ? found.items.toReversed() : found.items).map((item) => {
    const key = `${item.sequence} ${item.title}`;
    return kept.get(key) ?? el("li", { "data-key": key }, card(item));
  });
  const focused = list.contains(document.activeElement) && document.activeElement;
  list.replaceChildren(...items);
  if (focused) focused.focus({ preventScroll: true });
  state.textContent = items.length ? "" : "No current record was found, read or changed here.";
  earlier.hidden = !found.nextBefore;
  latest.hidden = !hasEarlier;
}

function card(item) {
  const time = new Date(item.at).toLocaleTimeString([], { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
  return el("button", { onclick: (event) => openPreview(item.recordId, event.currentTarget) },
    el("span", { class: `tag ${item.action === "write" ? "good" : ""}` }, item.label),
    el("span", { class: "grow" }, item.title),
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

async function openPreview(record, chosen) {
  const request = ++newest;
  previewed = chosen;
  showPreview(true);
  content.replaceChildren(el("p", { class: "muted" }, "Loading…"));
  back.focus();
  const query = new URLSearchParams({ agent: found.agent, vault: found.vault, record });
  const reply = await fetch(`${base}/activity/preview?${query}`).catch(() => null);
  // The server has escaped everything in it.
  const page = reply?.ok && new DOMParser().parseFromString(await reply.text(), "text/html");
  if (request !== newest) return;
  const failure = reply ? "That record is no longer available." : "Offline. The preview cannot be loaded.";
  content.replaceChildren(page ? page.querySelector("article") : el("p", { class: "notice warn" }, failure));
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
  openPreview(decodeURIComponent(target.slice(1)), previewed);
}

function closePreview() {
  newest++;
  showPreview(false);
  previewed.focus();
  previewed = null;
}

function poll() {
  if (!document.hidden && navigator.onLine && root.checkVisibility() && !hasEarlier && !previewed) load();
}

root.append(cards, preview);
setInterval(poll, POLL_MS);
addEventListener("online", poll);
document.addEventListener("visibilitychange", poll);
new MutationObserver(poll).observe(root, { attributeFilter: ["hidden"] });
load();
