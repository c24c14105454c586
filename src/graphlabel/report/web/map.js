/** The map: a dot for every record, with those that the filter or the legend picks in colour. */

import { isFiltered } from "./address.js";
import { colourOf, GREY } from "./classes.js";
import { byId, changeDetector, el } from "./dom.js";
import { channels, Dots } from "./dots.js";
import { CERTAIN, counted, isolated } from "./format.js";
import { cloudsOf, overlap, writeNames } from "./map_names.js";
import { openRecord } from "./opening.js";
import { NONE } from "./run.js";
import { filterBy, state } from "./state.js";
import { Viewport } from "./viewport.js";

/** A click within this many pixels of a dot opens it, and one within `NEAR` picks its class. */
const [ON, NEAR] = [7, 30];
const MOST_RINGED = 100;
const CLOSE_ZOOM = 4;

const canvas = el("canvas", { id: "map", role: "img", tabIndex: 0, key: "map" });
const viewport = new Viewport(canvas, drawMap, pick);
const dataChanged = changeDetector();
const filterChanged = changeDetector();
let clouds = [];
let names = [];
/** The class that the legend points at, which is NONE for the blank records, or else null. */
let highlighted = null;
let isDue = false;

export function makeMap() {
  const button = (text, ariaLabel, onclick) =>
    el("button", { ariaLabel, title: ariaLabel, onclick }, text);
  const zooming = el(
    "div.zooming",
    null,
    button("+", "Zoom in", () => viewport.zoomBy(1)),
    button("−", "Zoom out", () => viewport.zoomBy(-1)),
    button("⤢", "Show the whole map", () => viewport.reset()),
  );
  const caption =
    "Like classes lie near each other. Doubtful records are paler, and lie between classes.";
  byId("map-frame").append(canvas, zooming, el("p.quiet", null, caption));
  canvas.addEventListener("mousemove", (event) => describe([event.offsetX, event.offsetY]));
  new ResizeObserver(drawMap).observe(canvas);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawMap);
}

export function highlightClass(index) {
  if (index === highlighted) return;
  highlighted = index;
  drawMap();
}

export function showOnMap(node) {
  const { x, y } = state.run.records;
  byId("overview").open = true;
  viewport.focusOn([x[node], y[node]], CLOSE_ZOOM);
  canvas.focus();
}

/** Bring the map up to date with the view. A new filter's records must not lie out of sight. */
export function updateMap() {
  const { run, listing, view } = state;
  if (dataChanged(run.data)) {
    clouds = cloudsOf(run.data);
    const largest = (column) => column.reduce((most, value) => Math.max(most, value), 1);
    viewport.extent = [largest(run.records.x), largest(run.records.y)];
  }
  if (filterChanged(listing.key) && isFiltered(view) && !listing.nodes.slice(0, 1).every(isInSight))
    viewport.reset();
  const marks = isFiltered(view)
    ? `, with ${counted(listing.nodes.length, "match", "matches")} marked`
    : "";
  canvas.ariaLabel = `Map of ${counted(run.count, "record")}${marks}. + and - zoom, and the arrows move.`;
  drawMap();
}

function isInSight(node) {
  const [x, y] = locator()(node);
  return x >= 0 && y >= 0 && x <= viewport.size[0] && y <= viewport.size[1];
}

/** Give a function from a record to its place, in CSS pixels. */
function locator() {
  const [{ x, y }, [across, down]] = [state.run.records, viewport.axes()];
  return (node) => [across.scale * x[node] + across.shift, down.scale * y[node] + down.shift];
}

/** List the records to draw in colour, or give null for all. */
function picked() {
  const { run, listing, view } = state;
  if (highlighted === null) return isFiltered(view) ? listing.nodes : null;
  const isPicked =
    highlighted === NONE ? (node) => run.records.label[node] === NONE : run.hasClass(highlighted);
  return [...run.records.id.keys()].filter(isPicked);
}

function drawMap() {
  if (isDue) return;
  isDue = true;
  requestAnimationFrame(() => {
    isDue = false;
    if (state.listing && canvas.clientWidth) paint();
  });
}

function paint() {
  const { run, record, view } = state;
  const style = getComputedStyle(canvas);
  const [background, ink, quiet] = ["--card", "--ink", "--quiet"].map((name) =>
    style.getPropertyValue(name),
  );
  [canvas.width, canvas.height] = viewport.size.map((length) =>
    Math.round(length * devicePixelRatio),
  );
  const pen = canvas.getContext("2d", { willReadFrequently: true });
  const nodes = picked();
  paintDots(new Dots(pen, background), nodes);

  pen.scale(devicePixelRatio, devicePixelRatio);
  const chosen = highlighted ?? run.classOf(view.class);
  names = writeNames(pen, clouds, run.classes, viewport, chosen, { background, ink, quiet });
  const place = locator();
  const ring = (node, radius, lineWidth) => {
    Object.assign(pen, {
      strokeStyle: ink,
      fillStyle: colourOf(run.records.label[node]),
      lineWidth,
    });
    pen.beginPath();
    pen.arc(...place(node), radius, 0, 2 * Math.PI);
    pen.fill();
    pen.stroke();
  };
  if (view.q && highlighted === null && nodes.length <= MOST_RINGED)
    for (const node of nodes) ring(node, 4, 1);
  if (record) ring(record.node, 7, 3);
}

function paintDots(dots, nodes) {
  const { run } = state;
  const { x, y, label, confidence } = run.records;
  const [across, down] = viewport.axes();
  const radiusFor = (count) =>
    Math.min(5, 0.6 + (80 * Math.sqrt(viewport.zoom)) / Math.sqrt(count));
  const paintAll = (list, radius, colourOfNode, opacityOf) => {
    const draw = dots.brush(radius);
    for (let at = 0; at < (list?.length ?? run.count); at++) {
      const node = list ? list[at] : at;
      draw(
        across.scale * x[node] + across.shift,
        down.scale * y[node] + down.shift,
        colourOfNode(node),
        opacityOf(node),
      );
    }
  };
  const grey = channels(GREY);
  const colours = run.classes.map((_, index) => channels(colourOf(index)));
  const colour = (node) => (label[node] === NONE ? grey : colours[label[node]]);
  if (nodes) {
    const faint = Math.min(0.14, 25 / Math.sqrt(run.count));
    paintAll(
      null,
      radiusFor(run.count),
      () => grey,
      () => faint,
    );
    paintAll(
      nodes,
      Math.max(radiusFor(run.count), Math.min(3, radiusFor(4 * nodes.length))),
      colour,
      () => 0.9,
    );
  } else {
    paintAll(
      null,
      radiusFor(run.count),
      colour,
      (node) => 0.25 + 0.65 * (confidence[node] / CERTAIN) ** 2,
    );
  }
  dots.finish();
}

/** Find the nearest of some records, or of all, to a pixel. */
function nearest([across, down], nodes) {
  const [{ x, y }, axes] = [state.run.records, viewport.axes()];
  let [best, least] = [NONE, Infinity];
  for (let at = 0; at < (nodes?.length ?? x.length); at++) {
    const node = nodes ? nodes[at] : at;
    const gap =
      (axes[0].scale * x[node] + axes[0].shift - across) ** 2 +
      (axes[1].scale * y[node] + axes[1].shift - down) ** 2;
    if (gap < least) [best, least] = [node, gap];
  }
  return { node: best, gap: Math.sqrt(least) };
}

/** Tell what lies at a pixel: a `node` to open, the `index` of a class to filter by, or both. */
function target(pixel) {
  const { run, listing, view } = state;
  const match = isFiltered(view) && nearest(pixel, listing.nodes);
  if (match && match.gap <= ON) return { node: match.node };
  const name = names.find((box) => overlap(box, { x: pixel[0], y: pixel[1], half: [0, 0] }));
  if (name) return { index: name.index };
  const { node, gap } = nearest(pixel, null);
  return gap > NEAR ? {} : { node: gap <= ON ? node : null, index: run.records.guess[node] };
}

function pick(pixel) {
  const { run } = state;
  const { node, index } = target(pixel);
  if (index != null || node == null) filterBy({ class: run.classes[index]?.name ?? "" });
  if (node != null) openRecord(run.records.id[node], { focus: false });
}

function describe(pixel) {
  if (!state.listing) return;
  const { run } = state;
  const { node, index } = target(pixel);
  const label =
    node != null && `${run.records.id[node]}: ${run.labelText(run.labelsOf(node)) || "blank"}`;
  canvas.title = isolated(label || (run.classes[index]?.name ?? ""));
}
