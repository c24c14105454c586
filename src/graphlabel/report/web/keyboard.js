/** Lists that take one press of Tab, and in which the arrow keys move. */

const PAGE = 10;
const STEPS = {
  ArrowDown: 1,
  ArrowRight: 1,
  ArrowUp: -1,
  ArrowLeft: -1,
  PageDown: PAGE,
  PageUp: -PAGE,
  End: Infinity,
  Home: -Infinity,
};

export const isTyping = (event) =>
  event.target.matches("textarea, select, input:not([type=checkbox])");
export const hasModifier = (event) => event.ctrlKey || event.metaKey || event.altKey;

/**
 * Let the arrow keys move among a container's `items`, and give the container.
 *
 * Tab stops only at the item that was last focused, at first `current`, and at that item's own
 * `.tabbable` controls. `onMove(item)` is called after a move, and `onEdge(step)` for a step past
 * either end.
 */
export function arrowList(container, items, { current, onMove, onEdge } = {}) {
  const setStop = (item, tabIndex) => {
    for (const part of [item, ...item.querySelectorAll(".tabbable")]) part.tabIndex = tabIndex;
  };
  let stop = current ?? items[0];
  for (const item of items) setStop(item, item === stop ? 0 : -1);

  container.addEventListener("focusin", (event) => {
    const item = items.find((candidate) => candidate.contains(event.target));
    if (!item) return;
    setStop(stop, -1);
    setStop(item, 0);
    stop = item;
  });
  container.addEventListener("keydown", (event) => {
    const step = STEPS[event.key];
    if (!step || hasModifier(event) || !stop?.contains(event.target)) return;
    event.preventDefault();
    const to = items[Math.max(0, Math.min(items.length - 1, items.indexOf(stop) + step))];
    if (to !== stop) {
      to.focus();
      onMove?.(to);
    } else if (Number.isFinite(step)) {
      onEdge?.(Math.sign(step));
    }
  });
  return container;
}

/** Make an element that is not a button act on a click, and on Enter. */
export function activated(element, act) {
  element.addEventListener("click", (event) => {
    if (!event.target.closest("button, input, label, a")) act(event);
  });
  element.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.target === element) act(event);
  });
  return element;
}
