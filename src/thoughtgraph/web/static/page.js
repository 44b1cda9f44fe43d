// Fetching from our server, and putting a newer version of the page in place of this one.
export const main = document.querySelector("main");
export const base = document.documentElement.dataset.base;

export class Refused extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** Rejects with a Refused if the server said no, and with another error if it cannot be reached. */
export async function api(path, body) {
  const sending = body && { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  const reply = await fetch(`${base}/api/${path}`, sending);
  if (reply.ok) return reply.json();
  const said = await reply.json().catch(() => null);
  throw said?.message ? new Refused(reply.status, said.message) : new Error(`The server answered ${reply.status}.`);
}

let newest = 0;

/** Resolves to false if a later request has overtaken this one. */
export async function show(address) {
  const request = ++newest;
  const reply = await fetch(address);
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  if (request !== newest) return false;
  const fresh = page.querySelector("main#main");
  if (reply.status >= 500) throw new Error(`The server answered ${reply.status}.`);
  if (!fresh) {
    location.reload(); // It is the sign-in page.
    return false;
  }
  document.title = page.title;
  morph(main, fresh);
  dispatchEvent(new Event("shown"));
  return true;
}

/** Changes only what differs, which keeps focus, scroll, typed text and opened sections. */
function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  // A script owns what is in these.
  if (old.hasAttribute("data-own") || old.matches("dialog[open]")) return;
  const key = (node) => `${node.nodeName} ${node.getAttribute?.("id") ?? ""}`;
  const wanted = new Set([...fresh.childNodes].map(key));
  let next = old.firstChild;
  for (const child of [...fresh.childNodes]) {
    while (next && !wanted.has(key(next))) next = drop(next);
    let match = next;
    if (child.id) while (match && key(match) !== key(child)) match = match.nextSibling;
    if (match && key(match) === key(child)) {
      while (next !== match) next = drop(next);
      morph(match, child);
      next = match.nextSibling;
    } else old.insertBefore(child, next);
  }
  while (next) next = drop(next);
}

function drop(node) {
  const following = node.nextSibling;
  node.remove();
  return following;
}
