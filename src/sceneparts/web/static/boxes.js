// Choosing a region of the query. A mouse can always drag one; a finger only after "Search a region".
import { Address, go } from "./address.js";
import { on } from "./dom.js";

const SMALLEST_DRAG = 6;
const QUERY = ".search .query > .photo";

function outline(picture) {
  const path = picture.appendChild(document.createElementNS(picture.namespaceURI, "path"));
  path.classList.add("region");
  return Object.assign(path, { around: ([x0, y0, x1, y1]) => path.setAttribute("d", `M${x0} ${y0}H${x1}V${y1}H${x0}z`) });
}

/** Shows the region that was searched for. */
export function markRegion(view) {
  const box = view.querySelector("[data-box]")?.dataset.box.split(",");
  if (box) for (const picture of view.querySelectorAll(QUERY)) outline(picture).around(box);
}

function inPhoto(picture, event) {
  const { x, y } = new DOMPoint(event.x, event.y).matrixTransform(picture.getScreenCTM().inverse());
  const { width, height } = picture.viewBox.baseVal;
  const within = (value, most) => Math.round(Math.min(Math.max(value, 0), most));
  return { x: within(x, width), y: within(y, height) };
}

function drag(picture, start) {
  const [path, from] = [outline(picture), inPhoto(picture, start)];
  const boxTo = (event) => {
    const to = inPhoto(picture, event);
    return [Math.min(from.x, to.x), Math.min(from.y, to.y), Math.max(from.x, to.x), Math.max(from.y, to.y)];
  };
  picture.setPointerCapture(start.pointerId);
  picture.onpointermove = (event) => path.around(boxTo(event));
  picture.onpointerup = picture.onpointercancel = (end) => {
    picture.onpointermove = picture.onpointerup = picture.onpointercancel = null;
    const moved = Math.min(Math.abs(end.x - start.x), Math.abs(end.y - start.y));
    if (end.type !== "pointerup" || moved < SMALLEST_DRAG) return path.remove();
    picture.addEventListener("click", (click) => click.stopPropagation(), { once: true }); // It is no click.
    go(Address.current().but({ box: boxTo(end).join(), show: null }));
  };
}

on("pointerdown", QUERY, (picture, event) => {
  const allowed = event.pointerType === "mouse" || picture.closest(".drawing");
  if (allowed && event.button === 0 && !event.target.closest("a")) drag(picture, event);
});
on("click", "[data-region]", (button) => {
  const search = button.closest(".search");
  const drawing = search.classList.toggle("drawing");
  for (const each of search.querySelectorAll("[data-region]")) each.ariaPressed = drawing;
  search.querySelector(".box").hidden = !drawing;
  if (drawing) button.closest("section").querySelector(".query").scrollIntoView({ block: "nearest" });
});
