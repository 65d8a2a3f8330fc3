// Indexed photos need the token, which an <img> cannot send. Each is fetched as it nears the window.
import { request } from "./access.js";

const loaders = new WeakMap();

/** Loads the pictures under `root`, and lets them go when `signal` ends. */
export function loadPictures(root, signal) {
  const fetched = new Map();

  async function blobAddress(path) {
    const response = await request(path, { signal });
    if (!response.ok) throw new Error((await response.json()).error);
    const address = URL.createObjectURL(await response.blob());
    signal.addEventListener("abort", () => URL.revokeObjectURL(address));
    return address;
  }

  async function load(picture) {
    const path = picture.dataset.src;
    if (!fetched.has(path)) fetched.set(path, blobAddress(path));
    try {
      picture.setAttribute(picture instanceof HTMLImageElement ? "src" : "href", await fetched.get(path));
    } catch (error) {
      (picture.closest("[title], .tile, figure") ?? picture).title = error.message;
    }
  }

  const loadWithin = (element) => {
    const pictures = element.matches("[data-src]") ? [element] : element.querySelectorAll("[data-src]");
    return Promise.all([...pictures].map(load));
  };
  const nearing = (changes) => {
    for (const { target } of changes.filter((change) => change.isIntersecting)) {
      watcher.unobserve(target);
      loadWithin(target);
    }
  };
  const watcher = new IntersectionObserver(nearing, { rootMargin: "60%" });
  for (const picture of root.querySelectorAll("[data-src]")) watcher.observe(picture.closest("svg") ?? picture);
  signal.addEventListener("abort", () => watcher.disconnect());
  loaders.set(root, loadWithin);
}

/** Loads the pictures of a hidden part of `root`, so that it can be shown whole. */
export const preload = (root, element) => loaders.get(root)(element);
