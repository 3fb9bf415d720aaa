// Building elements. Strings only ever become text nodes, never markup.

export const byId = (id) => document.getElementById(id);
export const percent = (share) => `${Math.round(100 * share)}%`;
export const number = (count) => count.toLocaleString("en");

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.filter((child) => child));
  return node;
}

export const html = (tag, attributes, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Sets an element's text, and hides it while there is none. */
export function say(id, text) {
  const node = byId(id);
  if (node.textContent !== (text || "")) node.textContent = text || "";
  node.hidden = !text;
}

export const formatCount = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** Returns a function that tells whether its argument differs from that of the previous call. */
export function createChangeDetector() {
  let previous;
  return (value) => previous !== (previous = JSON.stringify(value));
}

/** Marks `frame` while its scrolling child has content below the edge. Scrollbars may be hidden. */
export function watchOverflow(frame) {
  const box = frame.firstElementChild;
  const update = () => frame.classList.toggle("overflowing", box.scrollHeight - box.scrollTop - box.clientHeight > 4);
  box.addEventListener("scroll", update);
  frame.addEventListener("click", ({ target }) => target === frame && box.scrollBy(0, 0.8 * box.clientHeight));
  new ResizeObserver(update).observe(box);
  new MutationObserver(update).observe(box, { childList: true, subtree: true });
}
