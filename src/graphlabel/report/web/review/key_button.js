import { el } from "../dom.js";

/**
 * A button that shows its key. It ignores the second click of a double click, and an Enter that is
 * held down, as by then it may stand for another record or correction.
 */
export function keyButton(key, text, act, properties) {
  const onclick = (event) => event.detail <= 1 && act(event);
  const onkeydown = (event) => event.repeat && event.key === "Enter" && event.preventDefault();
  const named = { onclick, onkeydown, key: `key ${key}`, "aria-keyshortcuts": key, ...properties };
  return el("button.keyed", named, key && el("kbd", { ariaHidden: "true" }, key), text);
}
