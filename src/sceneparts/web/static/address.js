// The address after # says all that is shown, so that links, reloads and Back work.
import { byId } from "./dom.js";

export const FILES = ["index", "model"];
export const menu = [...document.querySelectorAll("nav [data-page]")];

const MENU_ITEM = { part: "parts" };

export class Address {
  constructor(page, options = {}) {
    this.item = menu.find((link) => link.dataset.page === (MENU_ITEM[page] ?? page));
    this.page = this.item ? page : menu[0].dataset.page;
    this.item ??= menu[0];
    this.options = new URLSearchParams(options);
    for (const kind of FILES) {
      if (byId(kind) && !this.options.has(kind)) this.options.set(kind, byId(kind).value || byId(kind)[0].value);
    }
  }

  static current() {
    const [, page, options] = location.hash.match(/^#?([^?]*)\??(.*)/);
    return new Address(page, options);
  }

  get(name) {
    return this.options.get(name);
  }

  /** With other options. Null or "" removes one. */
  but(changes) {
    const all = Object.entries({ ...Object.fromEntries(this.options), ...changes });
    return new Address(this.page, all.filter(([, value]) => value !== null && value !== ""));
  }

  /** A page with the same model and index, and no other of these options. */
  to(page, options = {}) {
    return new Address(page, [...this.options].filter(([name]) => FILES.includes(name))).but(options);
  }

  /** Addresses that differ only in `show` are one view, with another of its panels open. */
  get view() {
    const { options } = this.but({ show: null });
    options.sort();
    return `${this.page}?${options}`;
  }

  toString() {
    return `#${this.page}?${String(this.options).replaceAll("%2C", ",").replaceAll("%2F", "/")}`;
  }
}

/** `stay` keeps the scroll position, and `replace` makes no new step for Back. */
export function go(address, { stay = false, replace = false } = {}) {
  dispatchEvent(new Event("leaving"));
  history[replace ? "replaceState" : "pushState"](null, "", String(address));
  dispatchEvent(new CustomEvent("arrived", { detail: { stay } }));
}
