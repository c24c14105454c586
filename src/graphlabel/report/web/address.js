/** The view, which is all that the page's address says: the filter, the order and the record. */

/** These parts choose the table's records. `class`, `near` and `record` hold a name or an id. */
export const NO_FILTER = { q: "", class: "", min: "", max: "", source: "", note: "", near: "" };
const BLANK_VIEW = { view: "", ...NO_FILTER, sort: "", page: "", record: "" };

export function readAddress() {
  const found = new URLSearchParams(location.hash.slice(1));
  return Object.fromEntries(Object.keys(BLANK_VIEW).map((part) => [part, found.get(part) ?? ""]));
}

/** Give the address of a view. Parts that are left out are blank. */
export function addressOf(view) {
  return `#${new URLSearchParams(Object.entries(view).filter(([, value]) => value !== ""))}`;
}

/** Give a string that is the same for two views just when they have the same filter. */
export const filterKey = (view) => JSON.stringify(Object.keys(NO_FILTER).map((part) => view[part]));

export const isFiltered = (view) => filterKey(view) !== filterKey(NO_FILTER);
