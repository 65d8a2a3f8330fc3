// A photo over the whole window, with its boxes.
import { byId, on } from "./dom.js";

const dialog = byId("enlarged");
const [stage, zoomButton] = [dialog.querySelector("div"), dialog.querySelector("[data-zoom]")];

/** Zooms in on a point, given as fractions of the photo, or out again. */
function zoom(closer, x = 0.5, y = 0.5) {
  stage.classList.toggle("zoomed", closer);
  zoomButton.textContent = closer ? "Zoom out" : "Zoom in";
  stage.scrollTo(x * stage.scrollWidth - innerWidth / 2, y * stage.scrollHeight - innerHeight / 2);
}

on("click", "#view .enlarge, #view .large > .photo", (target, event) => {
  if (event.target.closest("a, .drawing .query > .photo")) return;
  const copy = target.parentNode.querySelector(".photo").cloneNode(true);
  for (const held of copy.querySelectorAll("defs")) held.remove(); // The page has those already.
  stage.replaceChildren(copy);
  zoom(false);
  dialog.showModal();
});
dialog.addEventListener("click", (event) => {
  const [photo, closer] = [event.target.closest(".photo"), !stage.classList.contains("zoomed")];
  if (event.target === zoomButton) zoom(closer);
  else if (event.target === stage || event.target.closest("a")) dialog.close();
  else if (photo) {
    const { x, y, width, height } = photo.getBoundingClientRect();
    zoom(closer, (event.x - x) / width, (event.y - y) / height);
  }
});
addEventListener("popstate", () => dialog.close());
