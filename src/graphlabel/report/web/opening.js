/** Opening a record in the panel, and returning to where it was opened from. */

import { byId, byKey, isNarrow } from "./dom.js";
import { go } from "./state.js";

/** The key of the element, outside the panel, from which a record was last opened. */
let origin = null;

export async function openRecord(id, { focus = true } = {}) {
  const panel = byId("panel");
  if (!panel.contains(document.activeElement)) origin = document.activeElement?.dataset.key;
  await go({ record: id });
  if (focus || isNarrow()) panel.focus({ preventScroll: true });
}

export async function closeRecord() {
  const wasInside = byId("panel").contains(document.activeElement);
  await go({ record: "" });
  if (wasInside && origin) byKey(origin)?.focus();
}
