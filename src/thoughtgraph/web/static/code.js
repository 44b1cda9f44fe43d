// A file's page: pressing a line fetches its reasons into the panel, and puts the line in the address.
import { offline } from "./live.js";
import { main, show } from "./page.js";

const line = (number) => document.getElementById(`L${number}`);
const numberOf = (element) => Number(element.id.slice(1));
// The line that was pressed last, from which Shift extends a range and the arrows move.
let anchor = 0;

function mark() {
  const { first = 0, last = -1 } = document.getElementById("why")?.dataset ?? {};
  main.querySelectorAll(".line.chosen").forEach((each) => each.classList.remove("chosen"));
  for (let number = Number(first); number <= Number(last); number++) line(number).classList.add("chosen");
  if (anchor < first || anchor > last) anchor = Number(first);
  return line(anchor);
}

async function open(address, change = "pushState") {
  history[change](null, "", address);
  try {
    if (!(await show(address))) return;
    document.getElementById("why").scrollTop = 0;
    line(anchor)?.scrollIntoView({ block: "nearest" });
  } catch {
    offline();
  }
}

function pick(first, last, change) {
  const address = new URL(location);
  address.searchParams.set("line", first === last ? first : `${Math.min(first, last)}-${Math.max(first, last)}`);
  address.searchParams.delete("all");
  open(address, change);
}

main.addEventListener("click", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const pressed = event.target.closest(".blamed .line");
  const link = event.target.closest("[data-picks]");
  // Dragging over the code selects text, and chooses no line.
  if (!link && !(pressed && (event.shiftKey || getSelection().isCollapsed))) return;
  event.preventDefault();
  if (!pressed) return open(link.href);
  if (!(event.shiftKey && anchor)) anchor = numberOf(pressed);
  pick(anchor, numberOf(pressed));
});

addEventListener("keydown", (event) => {
  const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (!step || !anchor || !line(anchor + step) || event.altKey || event.metaKey || event.target.closest("input, dialog, #why")) return;
  event.preventDefault();
  anchor += step;
  pick(anchor, anchor, "replaceState");
});

addEventListener("shown", mark);
addEventListener("popstate", () => show(location.href).catch(offline));
mark()?.scrollIntoView({ block: innerWidth > 1100 ? "center" : "start" });
