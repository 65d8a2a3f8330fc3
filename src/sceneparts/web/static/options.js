// A view's forms change its address. Fields that share a name are joined by commas.
import { Address, go } from "./address.js";
import { on } from "./dom.js";

const TYPING_MILLISECONDS = 200;

let typing;

function apply(form, { replace = false } = {}) {
  clearTimeout(typing);
  if (!form.isConnected || !form.reportValidity()) return;
  const values = new FormData(form);
  const names = [...form.elements].map((field) => field.name).filter(Boolean);
  const changes = Object.fromEntries(names.map((name) => [name, values.getAll(name).join()]));
  const [here, turning] = [Address.current(), "page" in changes];
  if (here.but(changes).view === here.view) return;
  go(here.but({ page: null, show: null, ...changes }), { stay: !turning && !("box" in changes), replace });
}

/** Lets `replace` renew the view without taking a field from under the user's hands. */
export function keepingFocus(view, replace) {
  const field = view.contains(document.activeElement) && document.activeElement;
  replace();
  const twin = field?.name && view.querySelector(`form:not([hidden]) [name="${field.name}"]`);
  if (!twin) return;
  twin.focus({ preventScroll: true });
  if (field.type !== "search" || !field.dataset.typed) return;
  twin.value = field.value;
  twin.setSelectionRange(field.selectionStart, field.selectionEnd);
}

on("submit", "#view form", (form, event) => {
  event.preventDefault();
  apply(form);
});
on("change", "#view form:not(:has(button))", (form) => apply(form));
on("input", "#view form:not(:has(button)) [type=search]", (field, event) => {
  clearTimeout(typing);
  field.dataset.typed = true;
  const replace = Boolean(Address.current().get(field.name));
  if (!event.isComposing) typing = setTimeout(() => apply(formNamed(field.name), { replace }), TYPING_MILLISECONDS);
});

// The view may have been renewed since the key was pressed.
const formNamed = (name) => document.querySelector(`#view [name="${name}"]`)?.form ?? document.createElement("form");
