// Asking the server for a view, with any photos that it is about.
import { request } from "./access.js";
import { bodyOf, bundleOf } from "./bodies.js";

const MOST_REMEMBERED = 30e6; // Characters.

// Answers about sent photos, so that Back need not send them again.
const remembered = new Map();

function remember(view, html) {
  remembered.delete(view);
  remembered.set(view, html);
  let size = [...remembered.values()].reduce((sum, text) => sum + text.length, 0);
  for (const [old, text] of remembered) {
    if (size <= MOST_REMEMBERED) break;
    remembered.delete(old);
    size -= text.length;
  }
}

/** A response that is not a refusal. Any error has a sentence for the user. */
export async function ask(path, options) {
  const response = await request(path, options).catch(() => {
    throw new Error("The server does not answer; start sceneparts serve again.");
  });
  if (response.ok) return response;
  const refusal = await response.json().catch(() => ({}));
  throw new Error(refusal.error ?? `The server failed (${response.status}); see its terminal.`);
}

async function sending(address, files, options) {
  const item = address.get("item");
  const chosen = item ? files.slice(item - 1, item) : files;
  if (!files.length) return {};
  if (!chosen.length) throw new Error(`There is no photo ${item} among these ${files.length}.`);
  if (address.item.dataset.takes !== "each") return { method: "POST", body: await bundleOf(chosen, address.page) };
  options.set("name", chosen[0].name);
  return { method: "POST", body: await bodyOf(chosen[0]) };
}

/** A view's HTML. Long work answers 202 with its `progress` until it is done. */
export async function fetchView(address, files, { signal, visited, progress }) {
  if (visited && remembered.has(address.view)) return remembered.get(address.view);
  const { options } = address.but({ show: null });
  const sent = await sending(address, files, options);
  const path = `/view/${address.page}?${options}`;
  let response = await ask(path, { ...sent, signal });
  while (response.status === 202) {
    const { stage, done, total, ticket } = await response.json();
    progress(stage, done, total);
    response = await ask(ticket ? `/view/task/${ticket}` : path, { signal });
  }
  const html = await response.text();
  if (sent.body) remember(address.view, html);
  return html;
}
