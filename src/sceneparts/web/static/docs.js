// The "Try it" button of each route.
async function attempt(form) {
  const given = [...new FormData(form)].filter(([, value]) => value !== "");
  const query = new URLSearchParams(given);
  const path = form.dataset.path.replace(/{(\w+)}/g, (_, name) => encodeURIComponent(query.get(name)));
  const body = form.querySelector("[type=file]")?.files[0];
  const address = `${path}?${query}`;
  const response = await fetch(address, { method: form.dataset.method, body });
  if (response.headers.get("content-type").startsWith("image/")) {
    return Object.assign(new Image(), { src: address, alt: "The photo" });
  }
  return text(`${response.status} ${response.statusText}\n${JSON.stringify(await response.json(), null, 2)}`);
}

const text = (textContent) => Object.assign(document.createElement("pre"), { textContent });

addEventListener("submit", async (event) => {
  event.preventDefault();
  const output = event.target.querySelector("output");
  output.replaceChildren(text("Waiting…"));
  output.replaceChildren(await attempt(event.target).catch((error) => text(error.message)));
});
