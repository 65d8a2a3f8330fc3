// Photos that are chosen, dropped or pasted, and the page that gets them.
import { Address, go } from "./address.js";
import { LIMITS } from "./bodies.js";
import { byId, on } from "./dom.js";
import { filesOf, keep } from "./photos.js";
import { setBusy, setError } from "./status.js";

// These outlast the photo that they were set for.
const LASTING = ["top", "same_place", "inside", "outside", "min_percent", "job", "gap", "fps"];

const picker = byId("file");
const natural = new Intl.Collator("en", { numeric: true }).compare;
const hasSuffix = (file, suffixes) => suffixes.some((suffix) => file.name.toLowerCase().endsWith(suffix));
const called = (object, method) => new Promise((resolve, reject) => object[method](resolve, reject));

/** The photos and videos under a dropped folder, in natural order. */
async function* within(folder) {
  const [reader, entries] = [folder.createReader(), []];
  for (let more; (more = await called(reader, "readEntries")).length; ) entries.push(...more);
  for (const entry of entries.sort((a, b) => natural(a.name, b.name))) {
    if (entry.name.startsWith(".")) continue;
    if (entry.isDirectory) yield* within(entry);
    else if (hasSuffix(entry, [...LIMITS.photos, ...LIMITS.videos])) yield await called(entry, "file");
  }
}

async function gather(transfer) {
  // The transfer is emptied as soon as its event is over.
  const items = [...transfer.items].filter((item) => item.kind === "file");
  const given = items.map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
  given.sort(([, a], [, b]) => natural(a.name, b.name));
  const files = [];
  for (const [entry, file] of given) {
    if (!entry?.isDirectory) files.push(file);
    else for await (const found of within(entry)) if (files.push(found) > LIMITS.mostFiles) break;
  }
  if (given.length && !files.length) throw new Error(`There are no photos in ${given[0][1].name}; drop another.`);
  return files;
}

function pageFor(address, files) {
  const { takes, kind } = address.item.dataset;
  if (byId("index") && files.every((file) => hasSuffix(file, LIMITS.videos))) return "route";
  return takes ? address.page : { model: "classify", index: "search" }[kind];
}

async function take(files) {
  if (!files.length) return;
  if (files.length > LIMITS.mostFiles) {
    throw new Error(`That is over ${LIMITS.mostFiles} photos; give their folder to sceneparts serve instead.`);
  }
  const address = Address.current();
  const page = pageFor(address, files);
  let next = address.to(page);
  if (page === address.page) next = next.but(Object.fromEntries(LASTING.map((name) => [name, address.get(name)])));
  if (files.length === 1 && document.querySelector("[data-wants-another]")) {
    const earlier = await filesOf(address.get("upload"));
    files.unshift(...earlier.slice((address.get("item") ?? 1) - 1).slice(0, 1));
    next = address.but({ item: null });
  }
  go(next.but({ upload: await keep(files) }));
}

async function receive(getting) {
  try {
    await take(await getting);
  } catch (error) {
    setBusy(null);
    setError(error instanceof DOMException ? "Cannot read those files; choose them again." : error.message);
  }
}

on("click", "[data-choose]", () => {
  const videos = Address.current().page === "route" ? LIMITS.videos : [];
  picker.accept = ["image/*", ...LIMITS.photos, ...videos].join();
  picker.click();
});
picker.addEventListener("change", () => {
  receive([...picker.files].sort((a, b) => natural(a.name, b.name)));
  picker.value = "";
});
addEventListener("paste", (event) => receive(gather(event.clipboardData)));
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop") receive(gather(event.dataTransfer));
  });
}
// One of the page's own pictures is not a new photo.
on("dragstart", "img, svg, .tile", (_, event) => event.preventDefault());
