// Selecting a node changes the address and the side pane, and leaves the graph where it is.
import "./activity.js";
import { offline } from "./live.js";
import { main, show } from "./page.js";

async function load() {
  document.documentElement.setAttribute("aria-busy", true);
  await show(location.href).catch(offline);
  document.documentElement.removeAttribute("aria-busy");
}

addEventListener("click", (event) => {
  const link = event.target.closest("a[data-soft]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (link.href !== location.href) history.pushState(null, "", link.href);
  if (link.closest(".graph")) main.querySelector(".side").scrollTop = 0;
  load();
});
addEventListener("popstate", load);

// "The latest page" must not turn into another one as the session grows.
const address = new URL(location);
if (address.searchParams.has("offset")) {
  address.searchParams.set("offset", main.querySelector(".split").dataset.offset);
  history.replaceState(null, "", address);
}
main.querySelector(".graph [aria-current]")?.scrollIntoView({ block: "nearest" });
