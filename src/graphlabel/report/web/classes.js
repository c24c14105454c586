/** How a class looks, wherever it is named. */

import { byId, el, isNarrow, userName } from "./dom.js";
import { NONE } from "./run.js";
import { filterBy, state } from "./state.js";

const PALETTE = [
  "#3f7fe0",
  "#e8833a",
  "#2fa878",
  "#d9568c",
  "#8e6bdc",
  "#c9a61d",
  "#27a9c4",
  "#d6504a",
  "#7ea63a",
  "#a97a5b",
];
const GOLDEN_ANGLE = 137.5;
export const GREY = "#8b93a1";

export function colourOf(index) {
  if (index === NONE) return GREY;
  return PALETTE[index] ?? `hsl(${(index * GOLDEN_ANGLE) % 360} 58% ${44 + (index % 3) * 9}%)`;
}

export const dot = (index) => el("span.dot", { style: { background: colourOf(index) } });

/** A class's colour and name. */
export const className = (index, name = state.run.classes[index].name) =>
  el("span.class", null, dot(index), userName(name));

/** A class's colour and name, which filter the table by it when they are clicked. */
export function classButton(index, properties) {
  const { name } = state.run.classes[index];
  const onclick = async () => {
    await filterBy({ class: name, ...(isNarrow() && { record: "" }) });
    byId("filters").scrollIntoView({ block: "nearest" });
  };
  return el("button.plain", { onclick, title: "List this class", ...properties }, className(index));
}
