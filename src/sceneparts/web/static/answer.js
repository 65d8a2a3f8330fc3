// An answer of the API as an element.
import { fill } from "./access.js";

export const text = (textContent) => Object.assign(document.createElement("pre"), { textContent });

export async function answer(response) {
  if (response.headers.get("content-type").startsWith("image/")) {
    return fill(Object.assign(new Image(), { alt: "The photo" }), response);
  }
  return text(`${response.status} ${response.statusText}\n${JSON.stringify(await response.json(), null, 2)}`);
}
