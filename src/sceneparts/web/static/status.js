// Saying what is going on, to the eye and to a screen reader.
import { Address } from "./address.js";
import { byId } from "./dom.js";

export function announce(words) {
  byId("status").textContent = words;
}

/** Null when done. Work of known length has `done` of `total` steps. */
export function setBusy(words, done = 0, total = null) {
  const [text, bar] = byId("busy").children;
  if (words && byId("busy").hidden) announce(words);
  byId("busy").hidden = !words;
  byId("view").ariaBusy = words ? "true" : null;
  text.textContent = total ? `${words}: ${done.toLocaleString("en")} of ${total.toLocaleString("en")}` : words;
  if (total) bar.value = done / total;
  else bar.removeAttribute("value");
}

export function setError(message) {
  const [text, link] = byId("error").children;
  byId("error").hidden = !message;
  text.textContent = message;
  if (!message) return;
  link.href = new Address(Address.current().item.dataset.page);
  announce("");
  scrollTo(0, 0);
}
