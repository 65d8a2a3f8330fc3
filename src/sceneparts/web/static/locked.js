// A reload or a link cannot send the token. This asks for the same address again with it.
import { request } from "./access.js";
import { answer } from "./answer.js";

const response = await request(location.href);
if (response.status === 401) {
  document.getElementById("refusal").hidden = false;
} else if (response.headers.get("content-type").startsWith("text/html")) {
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  document.title = page.title;
  // Parsed without scripting, its notice would become live.
  page.querySelector("noscript")?.remove();
  document.body.replaceWith(page.body);
  const script = page.querySelector("script");
  if (script) await import(script.src);
} else {
  document.querySelector("main").replaceChildren(await answer(response));
}
