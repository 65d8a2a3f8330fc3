// The address after # says what is shown, so links and the Back button work. The server sends
// each view as escaped HTML; this script puts users' text in the page only as textContent.
import { fill, request } from "./access.js";
import { watchBoxes } from "./boxes.js";

const TABS = {
  classify: { title: "What kind of place is this?", kind: "model", busy: "Classifying…", takesPhoto: true },
  search: { title: "Have I been here before?", kind: "index", busy: "Searching…", takesPhoto: true },
  parts: { title: "Learned parts", kind: "model", busy: "Loading parts…" },
  collection: { title: "The collection", kind: "index", busy: "Loading photos…" },
};
const MATCHES = 9;

const element = (id) => document.getElementById(id);
const [view, picker] = [element("view"), element("file")];
const links = [...document.querySelectorAll("nav a[href^='#']")];
let photo = null;
let pending = new AbortController();

function route() {
  const [hash, query] = location.hash.split("?");
  const link = links.find((link) => link.hash === hash) ?? links[0];
  const name = link.hash.slice(1);
  return { link, name, tab: TABS[name], options: new URLSearchParams(query) };
}

function go(name, options = "") {
  const hash = `#${name}${String(options) && `?${options}`}`;
  if (hash === location.hash) show();
  else location.hash = hash;
}

/** The view's HTML, which is empty while a photo is still wanted. */
async function load({ name, tab, options }, signal) {
  const entry = options.get("entry");
  const body = tab.takesPhoto && !entry ? photo : undefined;
  if (body === null) return "";
  if (body?.size > picker.dataset.mostBytes) throw new Error(picker.dataset.tooLarge);
  if (body) options.set("name", body.name);
  if (name === "search") options.set("top", MATCHES);
  options.set(tab.kind, element(tab.kind).value);
  const address = `/view/${name}${entry ? `/${Number(entry)}` : ""}?${options}`;
  const response = await request(address, { method: body ? "POST" : "GET", body, signal }).catch(() => {
    throw new Error("The server does not answer; start sceneparts serve again.");
  });
  if (response.ok) return response.text();
  const refusal = await response.json().catch(() => ({}));
  throw new Error(refusal.error ?? `The server failed (${response.status}); see its terminal.`);
}

/** Fetches each of the view's photos as it nears the window, until the view is left. */
function loadPhotos(signal) {
  const nearing = (changes) => {
    for (const { target } of changes.filter((change) => change.isIntersecting)) {
      watcher.unobserve(target);
      request(target.dataset.src, { signal }).then((response) => fill(target, response)).catch(() => {});
    }
  };
  const watcher = new IntersectionObserver(nearing, { rootMargin: "100%" });
  for (const image of view.querySelectorAll("img[data-src]")) watcher.observe(image);
  signal.addEventListener("abort", () => watcher.disconnect());
}

function frame({ link, tab }) {
  if (!link.ariaCurrent) view.replaceChildren();
  for (const other of links) other.ariaCurrent = other === link ? "page" : null;
  for (const choice of document.querySelectorAll(".choice")) choice.hidden = choice.dataset.kind !== tab.kind;
  element("title").textContent = tab.title;
  element("drop").hidden = !tab.takesPhoto;
}

function setState(busy, error = "") {
  view.ariaBusy = busy ? "true" : null;
  element("status").textContent = busy;
  element("error").textContent = error;
  element("error").hidden = !error;
}

async function show() {
  pending.abort();
  const { signal } = (pending = new AbortController());
  const current = route();
  const hadFocus = view.contains(document.activeElement);
  frame(current);
  setState(current.tab.busy);
  try {
    const html = await load(current, signal);
    if (signal.aborted) return;
    view.innerHTML = html;
    loadPhotos(signal);
    setState("");
  } catch (error) {
    if (signal.aborted) return;
    // A box that was refused can be corrected; any other result is stale.
    if (!current.options.has("box")) view.replaceChildren();
    setState("", error.message);
  }
  if (hadFocus) element("title").focus();
}

function take(file) {
  if (!file) return;
  photo = file;
  go(route().tab.kind === "model" ? "classify" : "search");
}

element("choose").addEventListener("click", () => picker.click());
picker.addEventListener("change", () => {
  take(picker.files[0]);
  picker.value = "";
});
addEventListener("paste", (event) => take(event.clipboardData.files[0]));
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop") take(event.dataTransfer.files[0]);
  });
}
for (const select of document.querySelectorAll("select")) {
  select.addEventListener("change", () => go(route().name));
}
watchBoxes(view, (box) => {
  const { options } = route();
  if (box) options.set("box", box);
  else options.delete("box");
  go("search", options);
});
addEventListener("hashchange", show);
show();
