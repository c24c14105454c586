/** A modal dialog that sends one command, and shows its error in place. */

import { byId, byKey, el } from "../dom.js";

/**
 * Open a dialog. `submit` gives a command's outcome, or nothing if the dialog is to stay as it is.
 *
 * A failure leaves the dialog open, with what was typed. But if the run has changed meanwhile, the
 * dialog describes what no longer holds, and it closes unless it `keepsTyping`. With no field to
 * take the focus, Cancel has it, so that a stray Enter does no harm.
 */
export function showDialog({ title, body, verb, submit, keepsTyping = false }) {
  const origin = document.activeElement?.dataset.key;
  const error = el("p.bad", { role: "alert" });
  const confirm = el("button.primary", { type: "submit" }, verb);
  const cancel = el("button", { type: "button", onclick: () => close() }, "Cancel");
  const form = el(
    "form",
    { onsubmit },
    el("h2", { id: "dialog-title" }, title),
    body,
    error,
    el("div.row", null, confirm, cancel),
  );
  const dialog = el("dialog.card", { "aria-labelledby": "dialog-title", oncancel: close }, form);

  function close() {
    if (!dialog.isConnected) return;
    dialog.close();
    dialog.remove();
    addEventListener("click", dropSecondClick, { capture: true, once: true });
    if (document.activeElement === document.body)
      ((origin && byKey(origin)) || byId("panel")).focus({ preventScroll: true });
  }

  async function onsubmit(event) {
    event.preventDefault();
    if (form.ariaBusy) return;
    error.textContent = "";
    form.ariaBusy = "true";
    const outcome = await submit();
    form.ariaBusy = null;
    if (!outcome) return;
    if (!outcome.failed || outcome.step || (outcome.stale && !keepsTyping)) close();
    else error.textContent = outcome.message;
  }

  document.body.append(dialog);
  dialog.showModal();
  const field = form.querySelector("input, textarea");
  (field ?? cancel).focus();
  if (field?.matches("input")) field.select();
  return form;
}

/** A double click that closed a dialog must not also hit what lay beneath. */
function dropSecondClick(event) {
  if (event.detail <= 1) return;
  event.preventDefault();
  event.stopPropagation();
}
