/** What stands around the table: the count of its records, and the way to its other pages. */

import { isFiltered } from "./address.js";
import { byId, el, inlineButton, quiet, userName } from "./dom.js";
import { counted, number } from "./format.js";
import { BLANK, sortOf } from "./listing.js";
import { filterBy, go, state, update } from "./state.js";

export const PAGE_SIZE = 50;

const pageCount = (listing) => Math.max(1, Math.ceil(listing.nodes.length / PAGE_SIZE));

/** Give the view's page, from 1, or the nearest that the listing has. */
export function pageOf(view, listing) {
  return Math.max(1, Math.min(Number.parseInt(view.page, 10) || 1, pageCount(listing)));
}

export function tableCaption() {
  const { view, listing, run, source } = state;
  const count = listing.nodes.length;
  const some = `${number(count)} of ${counted(run.count, "record")}`;
  const all = isFiltered(view) ? some : counted(count, "record");
  const relist = () => {
    state.listing = { ...listing, key: null };
    update();
  };
  const remarks = [
    view.near && ["Neighbours of ", userName(view.near), "."],
    count > 0 && listing.isLoose && "No record has every word, so these have most of them.",
    count > 1 && sortOf(view).column === "match" && "The best matches come first.",
    listing.blanks > 0 && [
      `${number(listing.blanks)} more with this class as the best guess `,
      inlineButton("were left blank", () => filterBy({ source: BLANK })),
      ".",
    ],
    listing.isOutdated && [
      "Your corrections change this list: ",
      inlineButton("update it", relist),
      ".",
    ],
  ];
  return [
    el(
      "div.caption",
      null,
      el(
        "p",
        { role: "status" },
        el("b", { id: "count" }, count ? all : "No record matches."),
        remarks.map((remark) => remark && [" ", quiet(remark)]),
      ),
      pageButtons("top"),
    ),
    source.limits && el("p.limits", { id: "limits" }, source.limits),
  ];
}

function pageButtons(place) {
  const { view, listing } = state;
  const [page, last] = [pageOf(view, listing), pageCount(listing)];
  if (last === 1) return null;
  const turn = async (to) => {
    await go({ page: to > 1 ? String(Math.min(to, last)) : "" });
    if (place === "bottom") byId("records").scrollIntoView();
  };
  const button = (text, ariaLabel, to, disabled) =>
    el(
      "button",
      { ariaLabel, disabled, key: `${ariaLabel} ${place}`, onclick: () => turn(to) },
      text,
    );
  const onchange = (event) => turn(Math.round(event.target.valueAsNumber));
  const input = {
    type: "number",
    min: 1,
    max: last,
    value: page,
    ariaLabel: "Page",
    key: "page",
    onchange,
  };
  const rows = `${number(PAGE_SIZE * (page - 1) + 1)}–${number(Math.min(PAGE_SIZE * page, listing.nodes.length))}`;
  return el(
    "div.pages",
    null,
    button("‹", "Previous page", page - 1, page === 1),
    place === "top"
      ? quiet(rows)
      : [quiet("Page"), el("input", input), quiet(`of ${number(last)}`)],
    button("›", "Next page", page + 1, page === last),
  );
}

export const pager = () => pageButtons("bottom");
