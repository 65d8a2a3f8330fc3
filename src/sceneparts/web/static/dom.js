export const byId = (id) => document.getElementById(id);

/** A new element. Children that are strings stay text. */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** Calls `handle(match, event)` for events on any element, present or future, that fits `selector`. */
export function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const match = event.target.closest?.(selector);
    if (match) handle(match, event);
  });
}

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
