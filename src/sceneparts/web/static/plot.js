// Positions on a canvas that can be moved and zoomed. It needs no map: a grid and a scale give the size.
import { Address, go } from "./address.js";
import { counted } from "./dom.js";
import { loadPictures } from "./pictures.js";
import { paint } from "./painting.js";
import { setError } from "./status.js";
import { ask } from "./views.js";

const LISTED = 40;
const LEAST_SPAN = 30; // Metres.
const KEYS = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] };
const ZOOM_KEYS = { "+": 2, "=": 2, "-": 0.5 };

// Where each view's plot was left, for Back.
const cameras = new Map();

class Plot {
  /** `points` holds an id, x and y for each indexed photo. `scale` is in pixels for each unit of those. */
  constructor(element, points, signal) {
    Object.assign(this, JSON.parse(element.dataset.plot), { element, points, signal });
    this.canvas = element.querySelector("canvas");
    this.list = element.parentNode.querySelector(".in-view");
    this.view = Address.current().view;
    this.camera = cameras.get(this.view) ?? this.fitting(this.marks ? this.nearMarks() : this.all());
    this.least = Math.min(this.fitting(this.all()).scale, this.camera.scale) / 4;
    this.listen();
  }

  *all() {
    for (let n = 0; n < this.points.length; n += 3) yield [this.points[n + 1], this.points[n + 2], this.points[n]];
  }

  /** The query and the matches, without any look-alike that lies much further off than the confirmed ones. */
  nearMarks() {
    const centre = this.query ?? this.marks[0].at;
    const away = ({ at }) => Math.hypot(at[0] - centre[0], at[1] - centre[1]);
    const confirmed = this.marks.filter((mark) => mark.same).map(away);
    const reach = confirmed.length ? 3 * Math.max(...confirmed, LEAST_SPAN) : Infinity;
    return [centre, ...this.marks.filter((mark) => away(mark) <= reach).map((mark) => mark.at)];
  }

  /** Mercator's projection stretches what lies far from the equator. */
  stretch(y) {
    return this.degrees ? Math.cosh(y / this.earth) : 1;
  }

  fitting(points) {
    let [x0, y0, x1, y1] = [Infinity, Infinity, -Infinity, -Infinity];
    for (const [x, y] of points) [x0, y0, x1, y1] = [Math.min(x0, x), Math.min(y0, y), Math.max(x1, x), Math.max(y1, y)];
    const [x, y] = [(x0 + x1) / 2, (y0 + y1) / 2];
    const least = Math.max(LEAST_SPAN, 2 * (this.radius ?? 0)) * this.stretch(y);
    const { clientWidth, clientHeight } = this.canvas;
    return { x, y, scale: 0.75 * Math.min(clientWidth / Math.max(x1 - x0, least), clientHeight / Math.max(y1 - y0, least)) };
  }

  toPixels(x, y) {
    const { camera, width, height } = this;
    return [width / 2 + (x - camera.x) * camera.scale, height / 2 - (y - camera.y) * camera.scale];
  }

  move(dx, dy) {
    const { x, y, scale } = this.camera;
    this.look({ x: x - dx / scale, y: y + dy / scale, scale });
  }

  /** The point at pixel `px`, `py` stays where it is. */
  zoom(factor, px = this.width / 2, py = this.height / 2) {
    const { x, y, scale: before } = this.camera;
    const scale = Math.min(Math.max(before * factor, this.least), 200);
    const shift = 1 / before - 1 / scale;
    this.look({ x: x + (px - this.width / 2) * shift, y: y - (py - this.height / 2) * shift, scale });
  }

  look(camera) {
    cameras.set(this.view, (this.camera = camera));
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      [this.width, this.height] = [this.canvas.clientWidth, this.canvas.clientHeight];
      this.targets = paint(this);
      clearTimeout(this.listing);
      if (this.list) this.listing = setTimeout(() => this.listPhotos().catch((error) => this.failed(error)), 150);
    });
  }

  failed(error) {
    if (!this.signal.aborted && error.name !== "AbortError") setError(error.message);
  }

  async listPhotos() {
    const inView = [];
    for (const [x, y, id] of this.all()) {
      const [px, py] = this.toPixels(x, y);
      const visible = px >= 0 && px <= this.width && py >= 0 && py <= this.height;
      if (visible) inView.push([Math.hypot(px - this.width / 2, py - this.height / 2), id]);
    }
    const ids = inView.sort((a, b) => a[0] - b[0]).slice(0, LISTED).map(([, id]) => ["id", id]);
    const [note, tiles] = this.list.children;
    const turn = (this.turn = Symbol());
    const path = `${this.element.dataset.tiles}&${new URLSearchParams(ids)}`;
    const html = ids.length ? await (await ask(path, { signal: this.signal })).text() : "";
    if (turn !== this.turn) return;
    this.listed?.abort();
    this.listed = new AbortController();
    note.textContent = `${counted(inView.length, "photo")} in view${inView[LISTED] ? `; these ${LISTED} are nearest the middle` : ""}`;
    tiles.innerHTML = html;
    for (const link of tiles.querySelectorAll("[href]")) link.href = Address.current().to("search", { entry: link.dataset.id });
    loadPictures(tiles, AbortSignal.any([this.signal, this.listed.signal]));
  }

  targetAt({ offsetX, offsetY }) {
    return this.targets?.findLast(({ x, y, radius }) => Math.hypot(x - offsetX, y - offsetY) <= radius + 3);
  }

  choose(target) {
    if (target.mark) go(Address.current().but({ show: target.mark.id }));
    else if (target.points.length === 1) go(Address.current().to("search", { entry: target.points[0][2] }));
    else {
      const closer = this.fitting(target.points);
      this.look({ ...closer, scale: Math.min(Math.max(closer.scale, 2 * this.camera.scale), 200) });
    }
  }

  listen() {
    const { canvas } = this;
    let [last, travelled] = [null, 0];
    canvas.onpointerdown = (event) => {
      [last, travelled] = [event, 0];
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => {
      canvas.style.cursor = this.targetAt(event) ? "pointer" : "";
      if (last?.pointerId !== event.pointerId) return;
      travelled += Math.hypot(event.x - last.x, event.y - last.y);
      this.move(event.x - last.x, event.y - last.y);
      last = event;
    };
    canvas.onpointerup = canvas.onpointercancel = () => (last = null);
    canvas.onclick = (event) => travelled < 5 && this.targetAt(event) && this.choose(this.targetAt(event));
    canvas.onwheel = (event) => {
      if (!this.list && !event.ctrlKey) return; // Within a long page, the wheel scrolls.
      event.preventDefault();
      this.zoom(2 ** (-event.deltaY / 300), event.offsetX, event.offsetY);
    };
    canvas.onkeydown = (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      if (event.key in KEYS) this.move(...KEYS[event.key]);
      else if (event.key in ZOOM_KEYS) this.zoom(ZOOM_KEYS[event.key]);
      else return;
      event.preventDefault();
    };
    for (const button of this.element.querySelectorAll("[data-by]")) button.onclick = () => this.zoom(button.dataset.by);
    const redraw = () => this.look(this.camera);
    const sizes = new ResizeObserver(redraw);
    sizes.observe(canvas);
    this.signal.addEventListener("abort", () => sizes.disconnect());
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw, { signal: this.signal });
  }
}

export async function drawPlots(view, signal) {
  for (const element of view.querySelectorAll(".plot")) {
    try {
      const response = await ask(element.dataset.points, { signal });
      new Plot(element, new Float64Array(await response.arrayBuffer()), signal);
    } catch (error) {
      if (!signal.aborted) setError(error.message);
    }
  }
}
