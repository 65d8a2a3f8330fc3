// Shows the view that the address names. The server sends each view as escaped HTML, and the scripts
// put users' text in the page only as text.
import { Address, FILES, go, menu } from "./address.js";
import { showBatch, showNeighbours } from "./batch.js";
import { markRegion } from "./boxes.js";
import { byId, on } from "./dom.js";
import "./dropping.js";
import "./enlarge.js";
import { keepingFocus } from "./options.js";
import { openPanel } from "./panels.js";
import { loadPictures } from "./pictures.js";
import { drawPlots } from "./plot.js";
import { filesOf } from "./photos.js";
import { announce, setBusy, setError } from "./status.js";
import { fetchView } from "./views.js";

// Options that mean nothing once another file of that kind is chosen.
const OWN_OPTIONS = { index: ["entry", "second", "route", "folder", "page", "show", "group", "inside", "outside"], model: ["group"] };

const view = byId("view");
let [loading, showing] = [new AbortController(), new AbortController()];
let shown = null;

function frame(address) {
  for (const link of menu) {
    link.ariaCurrent = link === address.item ? "page" : null;
    link.href = address.to(link.dataset.page);
  }
  address.item.parentNode.scrollLeft = address.item.offsetLeft - innerWidth / 3;
  for (const kind of FILES.filter(byId)) {
    byId(kind).value = address.get(kind);
    byId(kind).parentNode.hidden = kind !== address.item.dataset.kind;
  }
}

function setTitle(address, words) {
  const file = address.get(address.item.dataset.kind);
  document.title = [words, address.item.textContent, file, "sceneparts"].filter(Boolean).join(" · ");
}

/** Empties the view. The signal lasts for as long as its new content does. */
function renew(html = "") {
  showing.abort();
  showing = new AbortController();
  view.innerHTML = html;
  return showing.signal;
}

async function fill(address, files, visited, signal) {
  showNeighbours(address, files);
  if (address.item.dataset.takes === "each" && files.length > 1 && !address.get("item")) {
    return showBatch(view, address, files, renew());
  }
  const html = await fetchView(address, files, { signal, visited, progress: setBusy });
  signal.throwIfAborted();
  keepingFocus(view, () => {
    const lasting = renew(html);
    markRegion(view);
    openPanel(view, address);
    loadPictures(view, lasting);
    drawPlots(view, lasting);
  });
}

async function show({ stay = false, again = false } = {}) {
  const address = Address.current();
  const left = history.state?.scroll;
  history.replaceState(history.state, "", String(address));
  loading.abort();
  const { signal } = (loading = new AbortController());
  frame(address);
  setError(null);
  if (address.view === shown && !again) {
    setBusy(null);
    openPanel(view, address, { reveal: !stay && left === undefined });
    if (left !== undefined) scrollTo(0, left);
    return;
  }
  const hadFocus = document.querySelector("main").contains(document.activeElement);
  const scroll = left ?? (stay ? scrollY : 0);
  shown = null;
  setBusy(address.item.dataset.busy);
  try {
    const files = await filesOf(address.get("upload"));
    signal.throwIfAborted();
    await fill(address, files, left !== undefined, signal);
    shown = address.view;
    const heading = view.querySelector("h1");
    setTitle(address, heading.textContent);
    announce(`${heading.textContent}. ${heading.nextElementSibling?.textContent ?? ""}`);
    if (hadFocus && !view.contains(document.activeElement)) {
      Object.assign(heading, { tabIndex: -1 }).focus({ preventScroll: true });
    }
    scrollTo(0, scroll);
  } catch (error) {
    if (signal.aborted) return;
    if (!stay) renew(); // An option that was refused can be corrected; any other result is stale.
    setTitle(address, "Something went wrong");
    setError(error.message);
  }
  setBusy(null);
}

function rememberScroll() {
  if (shown === Address.current().view) history.replaceState({ scroll: scrollY }, "");
}

for (const kind of FILES.filter(byId)) {
  byId(kind).addEventListener("change", ({ target }) => {
    const address = Address.current();
    const changes = Object.fromEntries(OWN_OPTIONS[kind].map((name) => [name, null]));
    if (kind === "index" && address.get("entry")) changes.box = null;
    const kept = address.page === "part" ? address.to("parts") : address.but(changes);
    go(kept.but({ [kind]: target.value }));
  });
}
on("click", "a[href^='#']", (link, event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  const hash = link.getAttribute("href");
  if (hash === location.hash && !hash.includes("show=")) show({ again: true });
  else go(hash, { replace: hash === location.hash });
});
history.scrollRestoration = "manual";
addEventListener("scrollend", rememberScroll);
addEventListener("leaving", rememberScroll);
addEventListener("arrived", ({ detail }) => show(detail));
addEventListener("popstate", () => show());
show();
