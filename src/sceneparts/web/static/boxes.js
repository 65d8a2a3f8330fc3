// Choosing a region of the query, by dragging or by typing its corners.
const SMALLEST_DRAG = 6;

/** Calls `choose` with [x0, y0, x1, y1] in pixels of the original, or with null for the whole photo. */
export function watchBoxes(view, choose) {
  view.addEventListener("submit", (event) => {
    event.preventDefault();
    choose([...new FormData(event.target).values()]);
  });
  view.addEventListener("click", (event) => {
    if (event.target.closest("[data-whole]")) choose(null);
  });
  view.addEventListener("pointerdown", (start) => {
    const picture = start.target.closest(".query > .photo");
    if (picture && start.button === 0) drag(picture, start, choose);
  });
}

function drag(picture, start, choose) {
  const outline = picture.appendChild(document.createElementNS(picture.namespaceURI, "path"));
  outline.classList.add("dragged");
  const from = inPhoto(picture, start);
  const boxTo = (event) => {
    const to = inPhoto(picture, event);
    return [Math.min(from.x, to.x), Math.min(from.y, to.y), Math.max(from.x, to.x), Math.max(from.y, to.y)];
  };
  picture.setPointerCapture(start.pointerId);
  picture.onpointermove = (event) => {
    const [x0, y0, x1, y1] = boxTo(event);
    outline.setAttribute("d", `M${x0} ${y0}H${x1}V${y1}H${x0}z`);
  };
  picture.onpointerup = picture.onpointercancel = (end) => {
    picture.onpointermove = picture.onpointerup = picture.onpointercancel = null;
    const moved = Math.min(Math.abs(end.x - start.x), Math.abs(end.y - start.y));
    if (end.type === "pointerup" && moved >= SMALLEST_DRAG) choose(boxTo(end));
    else outline.remove();
  };
}

function inPhoto(picture, event) {
  const { x, y } = new DOMPoint(event.x, event.y).matrixTransform(picture.getScreenCTM().inverse());
  const { width, height } = picture.viewBox.baseVal;
  const within = (value, most) => Math.round(Math.min(Math.max(value, 0), most));
  return { x: within(x, width), y: within(y, height) };
}
