// Files as the body of a request, within the server's limits.
import { byId } from "./dom.js";

export const LIMITS = JSON.parse(byId("file").dataset.limits);

const FRAME_PIXELS = 300_000;

const totalSize = (files) => files.reduce((sum, file) => sum + file.size, 0);

/** Read here, since `fetch` would report a file that has gone as a fault of the network. */
export async function bodyOf(file) {
  if (file.size > LIMITS.mostBytes) throw new Error(LIMITS.tooLarge);
  const bytes = await file.arrayBuffer().catch(() => {
    throw new Error(`Cannot read ${file.name}: it has moved or changed, or is a folder; choose it again.`);
  });
  return new Blob([bytes]);
}

/** A route's frames are searched small anyway. One that the browser cannot decode stays as it is. */
async function shrunk(file) {
  const picture = await createImageBitmap(file).catch(() => null);
  if (!picture) return file;
  const scale = Math.min(Math.sqrt(FRAME_PIXELS / (picture.width * picture.height)), 1);
  const canvas = new OffscreenCanvas(Math.ceil(picture.width * scale), Math.ceil(picture.height * scale));
  const pen = Object.assign(canvas.getContext("2d"), { imageSmoothingQuality: "high" });
  pen.drawImage(picture, 0, 0, canvas.width, canvas.height);
  picture.close();
  return new File([await canvas.convertToBlob({ type: "image/jpeg", quality: 0.85 })], file.name);
}

/** A line of JSON with each file's name and size, and then their bytes. */
export async function bundleOf(files, page) {
  const shrinking = page === "route" && totalSize(files) > 0.99 * LIMITS.mostBytes;
  const bodies = [];
  for (const file of files) {
    bodies.push(await bodyOf(shrinking ? await shrunk(file) : file));
    if (totalSize(bodies) > LIMITS.mostBytes) {
      const remedy = page === "route" ? "give them to sceneparts serve, and choose them here" : "send smaller copies";
      throw new Error(`Together the files are over ${LIMITS.mostBytes / 1e6} MB; ${remedy}.`);
    }
  }
  const contents = files.map((file, n) => [file.name.toWellFormed(), bodies[n].size]);
  return new Blob([`${JSON.stringify(contents)}\n`, ...bodies]);
}
