// The session page. Choosing a node changes the address, the side pane and what is lit, and
// leaves the chosen row where it is. A live session is followed while the reader is at its end.
import { offline } from "./live.js";
import { main, show } from "./page.js";
import { drawLinks } from "./session_links.js";

const root = document.documentElement;
const chosenRow = () => main.querySelector(".graph [aria-current]");
const isAtEnd = () => main.querySelector(".page").getBoundingClientRect().bottom < innerHeight + 40;
let openedForChain = [];
let shownFor = null;
let following = false;
let frame = 0;

function draw() {
  cancelAnimationFrame(frame);
  frame = requestAnimationFrame(() => drawLinks(main.querySelector(".graph")));
}

/** Where the server sent no rows, because this page has them, it names those to light. */
function relight() {
  const graph = main.querySelector(".graph[data-lit]");
  if (!graph) return;
  const rowOf = (id) => document.getElementById(`n${id}`);
  for (const row of graph.querySelectorAll(":is(.line, .prompt, .reply).lit")) row.classList.remove("lit");
  chosenRow()?.removeAttribute("aria-current");
  for (const id of graph.dataset.lit.split(" ")) rowOf(id)?.classList.add("lit");
  const chosen = rowOf(graph.dataset.chosen);
  if (!chosen) return;
  const turn = chosen.closest(".turn");
  const prompt = turn.querySelector(":scope > .prompt");
  prompt?.classList.add("lit");
  if (chosen === prompt) turn.querySelector(".reply")?.classList.add("lit");
  (chosen === prompt ? prompt.querySelector("h2 a") : chosen).setAttribute("aria-current", "true");
}

/** Opens the folds that hide a lit row, and closes those that were opened for the last chain. */
function revealChain() {
  const chosen = chosenRow();
  if (shownFor === (chosen?.href ?? null)) return;
  shownFor = chosen?.href ?? null;
  const wanted = chosen?.closest(".prompt") ? [] : [...main.querySelectorAll(".fold:has(.lit)")];
  for (const fold of openedForChain) fold.open = wanted.includes(fold) || fold.contains(document.activeElement);
  openedForChain = wanted.filter((fold) => !fold.open || openedForChain.includes(fold));
  for (const fold of wanted) fold.open = true;
}

function scrollToEnd() {
  main.querySelector(".page").scrollIntoView({ block: "end" });
}

function showChosen() {
  const row = chosenRow();
  if (!row) return;
  const { top, bottom } = row.getBoundingClientRect();
  const sheet = main.querySelector(".side").getBoundingClientRect();
  const floor = sheet.left < row.getBoundingClientRect().right && sheet.top > 0 ? sheet.top : innerHeight;
  if (top < 0 || bottom > floor) row.scrollIntoView({ block: "center" });
}

/** `anchor` is the row to keep in its place. */
async function load(anchor) {
  following = false;
  const before = anchor?.getBoundingClientRect().top;
  root.setAttribute("aria-busy", true);
  const address = new URL(location);
  address.searchParams.set("have", `${main.dataset.snapshot}-${main.querySelector(".split").dataset.offset}`);
  const isNewest = await show(address).catch(offline);
  root.removeAttribute("aria-busy");
  if (!isNewest) return;
  if (anchor?.isConnected) scrollBy(0, anchor.getBoundingClientRect().top - before);
  showChosen();
}

function refreshed() {
  // The panel appears with the session's first use of a vault.
  if (document.getElementById("activity")) import("./activity.js");
  relight();
  revealChain();
  draw();
  if (following) scrollToEnd();
}

/** Marks the turn that is being read in the table of contents. */
function markPlace() {
  const turn = [...main.querySelectorAll(".turn")].find((each) => each.getBoundingClientRect().bottom > 80);
  for (const link of main.querySelectorAll(".contents ol a")) link.classList.toggle("reading", link.hash === `#${turn?.id}`);
}

addEventListener("click", (event) => {
  const link = event.target.closest("a[data-soft]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (link.href !== location.href) history.pushState(null, "", link.href);
  main.querySelector(".side")?.scrollTo(0, 0);
  load(link.closest(".graph") ? link : link.closest(".tabs") && chosenRow());
});
let query = location.search;
addEventListener("popstate", () => location.search !== query && load());
addEventListener("shown", () => {
  query = location.search;
  refreshed();
});
addEventListener("scroll", () => {
  following = isAtEnd() && main.querySelector(".split").matches("[data-latest]");
  markPlace();
}, { passive: true });
// Also runs when a fold opens or closes, since that changes the height.
new ResizeObserver(draw).observe(main);
main.addEventListener("toggle", draw, true);

// The address names the part that is shown, so that it stays so when the session starts or stops.
const { offset, latest, paged } = main.querySelector(".split").dataset;
const address = new URL(location);
if (latest !== undefined) address.searchParams.set("latest", 1);
else if (paged !== undefined) address.searchParams.set("offset", offset);
history.replaceState(null, "", address);
query = location.search;
following = latest !== undefined && !chosenRow() && !location.hash;
refreshed();
showChosen();
markPlace();
