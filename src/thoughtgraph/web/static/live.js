// Keeps the page up to date: after a change, after reconnecting, and every 30 s while visible.
import { el } from "./dom.js";
import { Refused, api, base, main, show } from "./page.js";

const QUIET_MS = 750;
const LONGEST_MS = 3000;
const POLL_MS = 30_000;

const connection = document.getElementById("connection");
let stream, quiet, longest;
let checked = new Date();
let newest = 0;

async function refresh() {
  clearTimeout(quiet);
  clearTimeout(longest);
  longest = null;
  if (document.hidden || main.dataset.live === undefined) return;
  const request = ++newest;
  try {
    const status = await api(`status?${main.dataset.live}`);
    if (request !== newest) return;
    const moved = (status.vault ?? "") !== (main.dataset.vault ?? "");
    if (moved) {
      main.querySelector("dialog[open]")?.close();
      document.getElementById("suggestions")?.replaceChildren();
      await show(location.href);
    } else if (String(status.snapshot) !== main.dataset.snapshot) await update();
    if (request !== newest) return;
    checked = new Date();
    connection.textContent = "";
    if (stream?.readyState === EventSource.CLOSED) listen();
  } catch (error) {
    // What may no longer be seen must not stay on the screen.
    if (error instanceof Refused && error.status < 500) location.reload();
    else if (request === newest) offline();
  }
}

function update() {
  if (main.dataset.holds === undefined) return show(location.href);
  const offer = el("button", { class: "primary", onclick: () => show(location.href).catch(offline) }, "Show updates");
  const place = document.getElementById("updates");
  if (!place.firstChild) place.append(offer);
}

export function offline() {
  // A reply that was already on its way says nothing of the connection now.
  newest++;
  connection.textContent = `Offline. This view was last checked at ${checked.toLocaleTimeString()}.`;
}

function changed() {
  clearTimeout(quiet);
  quiet = setTimeout(refresh, QUIET_MS);
  longest ??= setTimeout(refresh, LONGEST_MS);
}

function listen() {
  stream?.close();
  stream = null;
  // A browser allows few connections to one server, so a hidden tab holds none.
  if (document.hidden || main.dataset.live === undefined) return;
  stream = new EventSource(`${base}/api/changes?${main.dataset.live}`);
  stream.addEventListener("change", changed);
  stream.onopen = refresh;
  stream.onerror = () => stream.readyState === EventSource.CLOSED ? setTimeout(refresh, LONGEST_MS) : refresh();
}

addEventListener("shown", () => document.getElementById("updates")?.replaceChildren());
addEventListener("offline", offline);
addEventListener("online", refresh);
addEventListener("pageshow", listen);
addEventListener("pagehide", () => stream?.close());
document.addEventListener("visibilitychange", listen);
setInterval(refresh, POLL_MS);
listen();
