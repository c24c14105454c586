/** The part of the map that a canvas shows, and the gestures that zoom and move it. */

const MARGIN = 14;
const MOST_ZOOM = 200;
/** A map may be stretched this much in one direction, to fill its canvas. */
const MOST_STRETCH = 1.7;
const KEY_STEP = 60;
const ZOOM_STEP = 1.6;
const LEAST_DRAG = 4;
const MOVES = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

export class Viewport {
  #wasDragged = false;

  /** `onChange` is called after each zoom or move, and `onPick` for a click that was no drag. */
  constructor(canvas, onChange, onPick) {
    this.canvas = canvas;
    this.onChange = onChange;
    /** The map's width and height, in its own units. */
    this.extent = [1, 1];
    this.zoom = 1;
    /** The point in the middle of the canvas, as shares of the extent. */
    this.centre = [0.5, 0.5];
    canvas.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    canvas.addEventListener("keydown", (event) => this.#key(event));
    canvas.addEventListener("pointerdown", (event) => this.#drag(event));
    canvas.addEventListener(
      "click",
      (event) => this.#wasDragged || onPick([event.offsetX, event.offsetY]),
    );
  }

  get size() {
    return [this.canvas.clientWidth, this.canvas.clientHeight];
  }

  /** Give, for each axis, the `scale` and the `shift` that take the map's units to pixels. */
  axes() {
    const { size, extent, zoom, centre } = this;
    const fits = [0, 1].map((axis) => (size[axis] - 2 * MARGIN) / extent[axis]);
    return fits.map((fit, axis) => {
      const scale = zoom * Math.min(fit, MOST_STRETCH * fits[1 - axis]);
      return { scale, shift: size[axis] / 2 - scale * extent[axis] * centre[axis] };
    });
  }

  /** Put a point of the map in the middle, at this zoom or closer. */
  focusOn(point, zoom) {
    this.zoom = Math.max(this.zoom, zoom);
    this.#centreOn(point.map((value, axis) => value / this.extent[axis]));
  }

  reset() {
    this.zoom = 1;
    this.#centreOn([0.5, 0.5]);
  }

  /** Zoom in or out by some steps, keeping one pixel still: by default, the middle one. */
  zoomBy(steps, pixel = this.size.map((length) => length / 2)) {
    const before = this.axes();
    this.zoom = Math.max(1, Math.min(MOST_ZOOM, this.zoom * ZOOM_STEP ** steps));
    const drift = this.axes().map(({ scale, shift }, axis) => {
      const point = (pixel[axis] - before[axis].shift) / before[axis].scale;
      return pixel[axis] - (scale * point + shift);
    });
    this.#moveBy(drift);
  }

  #moveBy(pixels) {
    const axes = this.axes();
    this.#centreOn(
      this.centre.map((share, axis) => share - pixels[axis] / axes[axis].scale / this.extent[axis]),
    );
  }

  #centreOn(centre) {
    const half = 0.5 / this.zoom;
    this.centre = centre.map((share) => Math.max(half, Math.min(1 - half, share)));
    this.canvas.classList.toggle("zoomed", this.zoom > 1);
    this.onChange();
  }

  /** The wheel zooms, unless the whole map is in view and the page can scroll that way. */
  #wheel(event) {
    if (this.zoom === 1 && !event.ctrlKey && (event.deltaY > 0 || scrollY > 0)) return;
    event.preventDefault();
    const steps =
      -Math.sign(event.deltaY) * Math.min(1, Math.abs(event.deltaY) / (event.ctrlKey ? 30 : 120));
    this.zoomBy(steps, [event.offsetX, event.offsetY]);
  }

  #key(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in MOVES) this.#moveBy(MOVES[event.key].map((step) => KEY_STEP * step));
    else if (event.key === "+" || event.key === "=") this.zoomBy(1);
    else if (event.key === "-") this.zoomBy(-1);
    else if (event.key === "0") this.reset();
    else return;
    event.preventDefault();
  }

  #drag(down) {
    if (down.button !== 0) return;
    const ended = new AbortController();
    const on = (type, listener) =>
      this.canvas.addEventListener(type, listener, { signal: ended.signal });
    let last = down;
    this.#wasDragged = false;
    this.canvas.setPointerCapture(down.pointerId);
    on("pointermove", (event) => {
      const pixels = [event.clientX - last.clientX, event.clientY - last.clientY];
      if (!this.#wasDragged && Math.hypot(...pixels) < LEAST_DRAG) return;
      last = event;
      this.#wasDragged = true;
      this.#moveBy(pixels);
    });
    on("lostpointercapture", () => ended.abort());
  }
}
