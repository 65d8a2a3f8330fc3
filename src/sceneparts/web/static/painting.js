// What a plot shows, in the page's colours.
const CELL = 46; // Pixels. Photos that share one are drawn as a group.

/** The largest of 1, 2 or 5 times a power of ten that is at most `value`. */
function round(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * [5, 2, 1].find((step) => step * power <= value * (1 + 1e-9));
}

const length = (metres) => (metres < 1000 ? `${+metres.toPrecision(3)} m` : `${(metres / 1000).toLocaleString("en")} km`);
const short = new Intl.NumberFormat("en", { notation: "compact" }).format;

class Painter {
  constructor(plot) {
    const { canvas, width, height, camera } = plot;
    const style = getComputedStyle(canvas);
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    this.plot = plot;
    this.pen = canvas.getContext("2d");
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(this.pen, { font: `600 11px ${style.fontFamily}`, textBaseline: "middle" });
    this.colour = (name) => style.getPropertyValue(`--${name}`);
    this.pixelsPerMetre = camera.scale * plot.stretch(camera.y);
    this.step = round(130 / this.pixelsPerMetre);
  }

  text(words, x, y, colour, textAlign = "center") {
    Object.assign(this.pen, { fillStyle: this.colour(colour), textAlign }).fillText(words, x, y);
  }

  circle(x, y, radius, fill, stroke, alpha = 1) {
    const { pen } = this;
    pen.beginPath();
    pen.arc(x, y, radius, 0, 2 * Math.PI);
    if (fill) Object.assign(pen, { fillStyle: this.colour(fill), globalAlpha: alpha }).fill();
    pen.globalAlpha = 1;
    if (stroke) Object.assign(pen, { strokeStyle: this.colour(stroke) }).stroke();
  }

  grid() {
    const { pen, plot } = this;
    const gap = this.step * this.pixelsPerMetre;
    const [left, top] = plot.toPixels(plot.points[1], plot.points[2]).map((value) => value % gap);
    pen.fillStyle = this.colour("well");
    for (let x = left; x < plot.width; x += gap) pen.fillRect(Math.round(x), 0, 1, plot.height);
    for (let y = top; y < plot.height; y += gap) pen.fillRect(0, Math.round(y), plot.width, 1);
  }

  scale() {
    const { pen, plot } = this;
    const { x, y } = plot.camera;
    Object.assign(pen, { fillStyle: this.colour("card"), globalAlpha: 0.85 }).fillRect(0, plot.height - 40, plot.width, 40);
    Object.assign(pen, { fillStyle: this.colour("ink"), globalAlpha: 1 });
    pen.fillRect(14, plot.height - 14, this.step * this.pixelsPerMetre, 2);
    this.text(length(this.step), 14, plot.height - 25, "ink", "left");
    const degrees = (radians) => `${((radians * 180) / Math.PI).toFixed(4)}°`;
    const middle = plot.degrees
      ? `${degrees(Math.atan(Math.sinh(y / plot.earth)))}, ${degrees(x / plot.earth)}`
      : `${x.toFixed(0)} m east, ${y.toFixed(0)} m north`;
    this.text("North is up", plot.width - 14, plot.height - 28, "muted", "right");
    this.text(middle, plot.width - 14, plot.height - 13, "muted", "right");
  }

  /** Every photo as a dot, with at most one for each few pixels. */
  dots(colour) {
    const { pen, plot } = this;
    const drawn = new Set();
    Object.assign(pen, { fillStyle: this.colour(colour), globalAlpha: 0.5 }).beginPath();
    for (const [x, y] of plot.all()) {
      const [px, py] = plot.toPixels(x, y);
      const cell = (px >> 1) + 8192 * (py >> 1);
      if (px < 0 || py < 0 || px > plot.width || py > plot.height || drawn.has(cell)) continue;
      drawn.add(cell);
      pen.roundRect(px - 2, py - 2, 4, 4, 2);
    }
    pen.fill();
    pen.globalAlpha = 1;
  }

  groups() {
    const { plot } = this;
    const [cells, side] = [new Map(), CELL / plot.camera.scale];
    for (const point of plot.all()) {
      const [px, py] = plot.toPixels(point[0], point[1]);
      if (px < -CELL || py < -CELL || px > plot.width + CELL || py > plot.height + CELL) continue;
      const key = (Math.floor(point[0] / side) & 1023) + 1024 * (Math.floor(point[1] / side) & 1023);
      if (!cells.get(key)?.push(point)) cells.set(key, [point]);
    }
    return [...cells.values()].map((points) => {
      const mean = (axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length;
      const [x, y] = plot.toPixels(mean(0), mean(1));
      const radius = points.length === 1 ? 6 : 9 + 2.2 * Math.log10(points.length);
      this.circle(x, y, radius, "accent", "card");
      if (points.length > 1) this.text(short(points.length), x, y + 0.5, "card");
      return { x, y, radius, points };
    });
  }

  rings() {
    const { plot } = this;
    const [x, y] = plot.toPixels(...plot.query);
    const perMetre = plot.camera.scale * plot.stretch(plot.query[1]);
    if (plot.radius) this.circle(x, y, plot.radius * perMetre, "accent", null, 0.12);
    for (let n = 1; n <= 8; n++) {
      this.circle(x, y, n * this.step * perMetre, null, "line");
      this.text(length(n * this.step), x + n * this.step * perMetre + 4, y, "muted", "left");
    }
  }

  query() {
    const [x, y] = this.plot.toPixels(...this.plot.query);
    this.circle(x, y, 7, "accent", "card");
    this.text(this.plot.radius ? "Query, estimated" : "Query", x, y + 20, "accent");
  }

  /** The best comes last, and so on top. */
  marks() {
    return this.plot.marks.toReversed().map((mark) => {
      const [x, y] = this.plot.toPixels(...mark.at);
      this.circle(x, y, 11, mark.same ? "good" : "muted", "card");
      this.text(mark.rank, x, y + 0.5, "card");
      return { x, y, radius: 11, mark };
    });
  }
}

/** Draws a plot, and returns the circles that can be chosen. */
export function paint(plot) {
  const painter = new Painter(plot);
  if (plot.query) painter.rings();
  else painter.grid();
  painter.dots(plot.marks ? "muted" : "accent");
  const targets = plot.marks ? painter.marks() : painter.groups();
  if (plot.query) painter.query();
  painter.scale();
  return targets;
}
