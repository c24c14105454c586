/** Making and replacing elements. Users' text enters the page only here, as text nodes. */

export const byId = (id) => document.getElementById(id);

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/**
 * Make an element such as `button.primary`. Children may be nested in lists, and empty ones are
 * left out. A property such as `onclick` adds a listener, one with a hyphen is an attribute, and
 * `key` names the element for `redraw`.
 */
export function el(kind, properties, ...children) {
  const [tag, ...classes] = kind.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  for (const [name, value] of Object.entries(properties ?? {})) {
    if (value == null) continue;
    if (name === "style") Object.assign(element.style, value);
    else if (name === "key") element.dataset.key = value;
    else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.includes("-")) element.setAttribute(name, value);
    else element[name] = value;
  }
  element.append(...present(children));
  return element;
}

export const byKey = (key) => document.querySelector(`[data-key="${CSS.escape(key)}"]`);

/** Replace an element's children. The focus stays on the element with the same `key`. */
export function redraw(container, ...children) {
  const focused = container.contains(document.activeElement) && document.activeElement;
  container.replaceChildren(...present(children));
  if (!focused || focused === document.activeElement) return;
  const again = focused.dataset.key && byKey(focused.dataset.key);
  const target = again && !again.disabled ? again : container.closest("[tabindex]");
  target?.focus({ preventScroll: true });
}

/** Give a function that tells whether its arguments differ from those of its last call. */
export function changeDetector() {
  let last = null;
  return (...values) => {
    const changed = !last || values.some((value, at) => value !== last[at]);
    last = values;
    return changed;
  };
}

/** Show a name or an id in its own direction. It may break after `_`, `/` and the like. */
export function userName(name) {
  const words = name.split(/(?<=[_/.])(?=\p{L})/u);
  return el(
    "bdi",
    null,
    words.map((word, at) => [at > 0 && el("wbr"), word]),
  );
}

export const quiet = (...children) => el("span.quiet", null, children);
export const badge = (text) => el("span.badge", null, text);

/** A button that looks like a link, for an action inside a sentence. */
export const inlineButton = (text, onclick, key = text) =>
  el("button.inline", { onclick, key }, text);

/** A list of terms and their values. A term with no value is left out. */
export function facts(pairs) {
  const shown = pairs.filter(([, value]) => present([value]).length);
  return el(
    "dl",
    null,
    shown.map(([term, value]) => [el("dt", null, term), el("dd", null, value)]),
  );
}

/** Whether the screen is too narrow for the table and a record at once, as in `layout.css`. */
export const isNarrow = () => matchMedia("(max-width: 950px)").matches;
