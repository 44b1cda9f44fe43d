// Draws a session's links in the margins of its rows: causes on the left, checks on the right.
const SVG = "http://www.w3.org/2000/svg";
const BEND = 5;

function shape(tag, attributes, ...children) {
  const node = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

/** The node's row, or the summary of the outermost closed fold that hides the row. */
function visible(row) {
  let shown = row;
  for (let fold = row.closest("details"); fold; fold = fold.parentElement.closest("details")) {
    if (!fold.open) shown = fold.firstElementChild;
  }
  return shown;
}

/** Two lit rows can also be linked in a way that has nothing to do with the chosen one. */
function concerns(chosen, [from, to], kind) {
  if (chosen.matches(".turn > .prompt") || to === chosen || chosen.closest("li").contains(from)) return true;
  return kind !== "checked_by" && Boolean(to.compareDocumentPosition(chosen) & Node.DOCUMENT_POSITION_FOLLOWING);
}

/** With a chain lit, its links. Otherwise those within a turn: the longer ones would be a tangle. */
function linksToDraw(graph) {
  const hasChain = graph.classList.contains("has-chain");
  const chosen = graph.querySelector("[aria-current]")?.closest("[id]");
  const found = new Map();
  for (const [source, target, kind, basis] of JSON.parse(graph.dataset.links)) {
    const ends = [source, target].map((id) => document.getElementById(`n${id}`));
    if (ends.includes(null)) continue;
    const lit = hasChain && ends.every((end) => end.classList.contains("lit"));
    if (hasChain ? !lit : ends[0].closest(".turn") !== ends[1].closest(".turn")) continue;
    if (hasChain && !concerns(chosen, ends, kind)) continue;
    const [from, to] = ends.map(visible);
    const key = [from, to].map((end) => end.id || end.parentElement.id).join() + kind;
    if (from !== to) found.set(key, { from, to, kind, basis, lit });
  }
  return [...found.values()];
}

/** Links that share an end share a track. Shorter bundles take the inner tracks. */
function withTracks(links, boxOf) {
  const bundles = new Map();
  for (const link of links) {
    const shared = ["checked_by", "deliberation"].includes(link.kind) ? link.to : link.from;
    const key = `${boxOf(shared).y} ${link.kind} ${link.basis}`;
    const bundle = bundles.get(key) ?? { links: [], top: Infinity, bottom: -Infinity };
    const heights = [boxOf(link.from).y, boxOf(link.to).y];
    bundle.links.push(link);
    bundle.top = Math.min(bundle.top, ...heights);
    bundle.bottom = Math.max(bundle.bottom, ...heights);
    bundles.set(key, bundle);
  }
  const placed = [];
  for (const bundle of [...bundles.values()].sort((a, b) => a.bottom - a.top - (b.bottom - b.top))) {
    const taken = new Set(placed.filter((other) => other.top <= bundle.bottom && bundle.top <= other.bottom).map((other) => other.track));
    for (bundle.track = 0; taken.has(bundle.track); ) bundle.track++;
    placed.push(bundle);
  }
  return placed;
}

/** One trunk at `x`, with a branch from each source and to each target. `side` is -1 on the left. */
function bundleShape(bundle, boxOf, x, side) {
  const edge = (box) => (side < 0 ? box.left - 2 : box.right + 2);
  const ends = (name) => [...new Set(bundle.links.map((link) => link[name]))].map(boxOf);
  const [sources, targets] = [ends("from"), ends("to")];
  const branch = (box, bend, gap) => `M${x} ${box.y + bend}Q${x} ${box.y} ${x - side * BEND} ${box.y}H${edge(box) + side * gap}`;
  // A prompt is as wide as the margins, so the trunk leaves from beneath it.
  const top = bundle.top + (sources[0].isWide ? 0 : BEND);
  const route = [
    `M${x} ${top}V${bundle.bottom - BEND}`,
    ...sources.filter((box) => !box.isWide).map((box) => branch(box, BEND, 0)),
    ...targets.map((box) => branch(box, -BEND, 4)),
  ];
  const heads = targets.map((box) => `M${edge(box)} ${box.y}l${side * 5} -3v6z`);
  const { kind, basis, lit } = bundle.links[0];
  return shape("g", { class: `${kind} ${basis}${lit ? " lit" : ""}` },
    shape("path", { class: "route", d: route.join("") }), shape("path", { class: "head", d: heads.join("") }));
}

export function drawLinks(graph) {
  const rows = graph?.querySelector(".turn > .rows");
  if (!rows) return;
  const origin = graph.getBoundingClientRect();
  const boxes = new Map();
  const measure = (element) => {
    const { left, right, top, bottom } = element.getBoundingClientRect();
    const isWide = element.matches(".turn > .prompt");
    return { left: left - origin.left, right: right - origin.left, y: (isWide ? bottom : top + 13) - origin.top, isWide };
  };
  const boxOf = (element) => boxes.get(element) ?? boxes.set(element, measure(element)).get(element);
  const column = boxOf(rows);
  const links = linksToDraw(graph);
  const shapes = [];
  for (const side of [-1, 1]) {
    const room = side < 0 ? column.left : origin.width - column.right;
    const step = room > 25 ? 7 : 4;
    const tracks = Math.max(1, Math.floor((room - 12) / step) + 1);
    for (const bundle of withTracks(links.filter((link) => (link.kind === "checked_by") === side > 0), boxOf)) {
      const x = (side < 0 ? column.left : column.right) + side * (12 + step * Math.min(bundle.track, tracks - 1));
      shapes.push(bundleShape(bundle, boxOf, x, side));
    }
  }
  graph.querySelector(".arcs").replaceChildren(...shapes);
}
