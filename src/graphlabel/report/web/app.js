/** The page that a report and a review share: it fetches what the view needs, then draws it all. */

import { filterKey, readAddress } from "./address.js";
import { drawClasses, loadExamples } from "./class_table.js";
import { byId, changeDetector, isNarrow } from "./dom.js";
import { drawFilters, makeFilters } from "./filters.js";
import { drawHistogram } from "./histogram.js";
import { hasModifier, isTyping } from "./keyboard.js";
import { drawLegend, makeLegend } from "./legend.js";
import { listRecords } from "./listing.js";
import { makeMap, updateMap } from "./map.js";
import { closeRecord, openRecord } from "./opening.js";
import { drawPanel, loadRecord } from "./record.js";
import { drawWith, go, state, update } from "./state.js";
import { drawSummary, showView, viewName } from "./summary.js";
import { drawTable, focusTable, loadRows, preview } from "./table.js";

const filterChanged = changeDetector();

/** Read the data that came with the page. */
export function pageData() {
  const script = byId("data");
  script.remove();
  return JSON.parse(script.textContent);
}

/** Show `state.run`. */
export function start() {
  makeFilters();
  makeLegend();
  makeMap();
  drawWith((isSuperseded) => draw(isSuperseded).catch(state.tools?.failed));
  addEventListener("popstate", () => {
    state.view = readAddress();
    update();
  });
  addEventListener("keydown", onKey);
  return update();
}

/** Nothing on screen changes until all is fetched, so the parts always agree with each other. */
async function draw(isSuperseded) {
  const { view, run, source, tools } = state;
  const listing = await listRecords(view, run, source, state.listing);
  const [rows, record, examples] = await Promise.all([
    loadRows(view, listing, source),
    loadRecord(view.record ? run.nodeOf(view.record) : tools?.askedRecord(), run, source),
    viewName(view) === "classes" && loadExamples(run, source),
  ]);
  if (isSuperseded()) return;
  // A tick must not outlast the list in which it was made, or it would change an unseen record.
  if (filterChanged(filterKey(view), run.data)) state.selected = new Set();
  Object.assign(state, { listing, record });
  drawSummary();
  drawFilters();
  drawLegend();
  drawHistogram();
  drawTable(rows);
  if (examples) drawClasses(examples);
  drawPanel();
  updateMap();
  tools?.drawn();
}

function onKey(event) {
  if (hasModifier(event) || event.isComposing || event.target.closest("dialog")) return;
  const isInSearch = event.target === byId("search");
  if (event.key === "/" && !isTyping(event)) focusSearch();
  else if (event.key === "Enter" && isInSearch) openBestMatch();
  else if (event.key === "ArrowDown" && isInSearch)
    update().then(() => preview(focusTable(":first-child")));
  else if (event.key === "Escape") goBack(event);
  else return;
  event.preventDefault();
}

function focusSearch() {
  // The box must take the focus before the next key comes, which is before the page is drawn.
  showView("records");
  go({ view: "", ...(isNarrow() && { record: "" }) });
  byId("search").focus({ preventScroll: true });
  byId("search").select();
  const { top } = byId("records").getBoundingClientRect();
  if (top < 0 || top > innerHeight - 350) byId("records").scrollIntoView();
}

async function openBestMatch() {
  await update();
  const row = focusTable(":first-child");
  if (row) openRecord(state.run.records.id[row.dataset.node]);
}

/** Escape undoes one step of the way from the search box, through the table, to a record. */
function goBack(event) {
  const focused = event.target;
  if (isTyping(event)) leaveField(focused);
  else if (state.view.record) closeRecord();
  else if (byId("listing").contains(focused)) byId("search").focus();
  else if (byId("panel").contains(focused)) focusTable();
}

/** Let the keys be commands again, with the focus on the record that they would act on. */
function leaveField(field) {
  if (state.record && !isNarrow()) byId("panel").focus({ preventScroll: true });
  else if (byId("records").contains(field)) byId("listing").focus({ preventScroll: true });
  else field.blur();
}
