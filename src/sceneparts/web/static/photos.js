// The photos that the user has given this tab. The address names each lot by an id.
import { recall, store } from "./vault.js";

const MOST_COPIED = 200e6; // Bytes of one lot. The rest are read from their files when they are needed.

const lots = new Map();

/** Copies the files, so that they may move, and returns their id. */
export async function keep(files) {
  const [id, copies] = [crypto.randomUUID().slice(0, 8), []];
  let size = 0;
  for (const file of files) {
    const bytes = (size += file.size) <= MOST_COPIED && (await file.arrayBuffer().catch(() => null));
    copies.push(bytes ? new File([bytes], file.name) : file);
  }
  lots.set(id, copies);
  // Storage may be full or forbidden. A reload then says that the photos are gone.
  if (size <= MOST_COPIED) await store(id, copies).catch(() => {});
  return id;
}

export async function filesOf(id) {
  if (!id) return [];
  const files = lots.get(id) ?? (await recall(id).catch(() => null));
  if (!files) throw new Error("This tab does not hold the photo that the address is about; choose it again.");
  lots.set(id, files);
  return files;
}
