// The "Try it" button of each route.
import { request } from "./access.js";
import { answer, text } from "./answer.js";

async function attempt(form) {
  const given = [...new FormData(form)].filter(([, value]) => value !== "");
  const query = new URLSearchParams(given);
  const path = form.dataset.path.replace(/{(\w+)}/g, (_, name) => encodeURIComponent(query.get(name)));
  const body = form.querySelector("[type=file]")?.files[0];
  return answer(await request(`${path}?${query}`, { method: form.dataset.method, body }));
}

addEventListener("submit", async (event) => {
  event.preventDefault();
  const output = event.target.querySelector("output");
  output.replaceChildren(text("Waiting…"));
  output.replaceChildren(await attempt(event.target).catch((error) => text(error.message)));
});
