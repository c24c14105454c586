/** The bars of confidence. They follow the rest of the filter, and a click sets its range. */

import { isFiltered } from "./address.js";
import { byId, el, quiet, redraw } from "./dom.js";
import { CERTAIN, counted } from "./format.js";
import { arrowList } from "./keyboard.js";
import { BINS, confidenceRange } from "./listing.js";
import { filterBy, state } from "./state.js";

const SHORT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 2 });
const TALLEST = 46;

export function drawHistogram() {
  const { run, view, listing } = state;
  // A report that holds only some records still gives the figures of all, until it is filtered.
  const isOfAll = !isFiltered({ ...view, min: "", max: "" });
  const counts =
    isOfAll && run.count < run.summary.count ? run.summary.histogram : listing.histogram;
  const most = Math.max(1, ...counts);
  const bars = counts.map((count, bin) => bar(bin, count, count / most));
  const current = bars.find((item) => item.ariaPressed === "true");
  redraw(
    byId("histogram"),
    el("h3", null, isOfAll ? "Confidence" : "Confidence of the matches"),
    arrowList(el("div.bars", null, bars), bars, { current }),
    el(
      "div.axis",
      null,
      ["0%", "50%", "100%"].map((text) => quiet(text)),
    ),
  );
}

function bar(bin, count, height) {
  const { view } = state;
  const [min, max] = [bin, bin + 1].map((edge) => String((100 * edge) / BINS));
  const [low, high] = confidenceRange(view);
  const isChosen = view.min === min && view.max === max;
  const isOutside = (CERTAIN * (bin + 1)) / BINS <= low || (CERTAIN * bin) / BINS >= high;
  const title = `${counted(count, "record")} from ${min}% to ${max}%`;
  const onclick = () => filterBy(isChosen ? { min: "", max: "" } : { min, max });
  const properties = {
    key: `bar ${bin}`,
    title,
    ariaLabel: title,
    ariaPressed: String(isChosen),
    onclick,
  };
  const figure = count < 1000 ? count : SHORT.format(count);
  return el(
    isOutside ? "button.outside" : "button",
    properties,
    count > 0 && figure,
    el("i", { style: { height: `${TALLEST * height}px` } }),
  );
}
