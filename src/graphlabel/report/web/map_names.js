/** The classes' names on the map: as many as fit without touching, so zooming shows more. */

import { colourOf } from "./classes.js";
import { NONE } from "./run.js";

const SAMPLED = 200;
const LINE = 13;
const LONGEST_LINE = 18;
const MOST_LINES = 2;
const MOST_TRIED = 300;
/** A name that does not fit in its class's middle may move this many lines up or down. */
const NUDGES = [0, -1, 1];

/** Give the middle of each class's cloud that has records, with the largest class first. */
export function cloudsOf({ records, summary }) {
  const members = summary.classes.map(() => []);
  for (const [node, guess] of records.guess.entries()) members[guess].push(node);
  const clouds = members.map((nodes, index) => {
    const some = nodes.filter((_, at) => at % Math.ceil(nodes.length / SAMPLED) === 0);
    const median = (column) =>
      some.map((node) => column[node]).sort((a, b) => a - b)[some.length >> 1];
    return { index, size: nodes.length, x: median(records.x), y: median(records.y) };
  });
  return clouds.filter((cloud) => cloud.size > 0).sort((a, b) => b.size - a.size);
}

/** Break a name into a few short lines, between its words. In a hierarchy, keep its last step. */
function linesOf({ name, ancestors }) {
  const lines = [];
  for (const word of (ancestors.length ? name.split(" > ").at(-1) : name).split(/[\s_]+/)) {
    const fits = lines.length && lines.at(-1).length + word.length < LONGEST_LINE;
    lines.push(fits ? `${lines.pop()} ${word}` : word);
  }
  return lines.slice(0, MOST_LINES).map((line, at) => {
    const letters = [...line];
    const isCut =
      letters.length > 1.5 * LONGEST_LINE || (at === MOST_LINES - 1 && lines.length > MOST_LINES);
    return `\u2068${letters.slice(0, 1.5 * LONGEST_LINE).join("")}${isCut ? "…" : ""}\u2069`;
  });
}

/**
 * Write the names of the clouds that are in view, starting with the `chosen` class's. Give each
 * name's class and box, in CSS pixels.
 */
export function writeNames(pen, clouds, classes, viewport, chosen, theme) {
  const [[across, down], [width, height]] = [viewport.axes(), viewport.size];
  const boxes = [];
  const placed = clouds
    .map(({ index, x, y }) => ({
      index,
      x: across.scale * x + across.shift,
      y: down.scale * y + down.shift,
    }))
    .filter(({ x, y }) => x > 0 && x < width && y > 0 && y < height)
    .sort((a, b) => (b.index === chosen) - (a.index === chosen))
    .slice(0, MOST_TRIED);
  const size = placed.length > 20 ? 11 : 13;
  Object.assign(pen, {
    textAlign: "center",
    textBaseline: "middle",
    lineJoin: "round",
    lineWidth: 3.5,
  });
  Object.assign(pen, {
    font: `600 ${size}px system-ui, sans-serif`,
    strokeStyle: theme.background,
  });
  for (const { index, x, y } of placed) {
    const lines = linesOf(classes[index]);
    const half = [
      Math.max(...lines.map((line) => pen.measureText(line).width)) / 2 + 3,
      (LINE * lines.length) / 2 + 1,
    ];
    const inside = (value, reach, length) => Math.max(reach, Math.min(length - reach, value));
    const box = NUDGES.map((nudge) => ({
      index,
      half,
      x: inside(x, half[0], width),
      y: inside(y + LINE * nudge, half[1], height),
    })).find((candidate) => !boxes.some((other) => overlap(candidate, other)));
    if (!box) continue;
    boxes.push(box);
    const isFaint =
      chosen !== NONE && index !== chosen && !classes[index].ancestors.includes(chosen);
    pen.fillStyle = isFaint
      ? theme.quiet
      : `color-mix(in srgb, ${colourOf(index)} 45%, ${theme.ink})`;
    for (const [at, line] of lines.entries()) {
      const row = box.y + LINE * (at - (lines.length - 1) / 2);
      pen.strokeText(line, box.x, row);
      pen.fillText(line, box.x, row);
    }
  }
  return boxes;
}

export const overlap = (a, b) =>
  Math.abs(a.x - b.x) < a.half[0] + b.half[0] && Math.abs(a.y - b.y) < a.half[1] + b.half[1];
