// Several photos at once: a tile with the answer for each, and a way from one's page to the next.
import { byId, counted, make } from "./dom.js";
import { announce } from "./status.js";
import { fetchView } from "./views.js";

const AT_ONCE = 2;

function waiting(file) {
  const caption = make("span", { className: "caption" }, make("strong", {}, "Waiting…"), file.name);
  return make("li", {}, make("div", { className: "tile none" }, make("span", { className: "absent" }), caption));
}

export function showBatch(view, address, files, signal) {
  const [progress, tally] = [make("p"), make("ul", { className: "chips" })];
  const title = make("header", { className: "title" }, make("h1", {}, counted(files.length, "photo")), progress);
  const tiles = files.map(waiting);
  const outcomes = new Map();
  const visited = history.state !== null;
  view.append(title, tally, make("ol", { className: "tiles answers" }, ...tiles));

  function count(outcome) {
    outcomes.set(outcome, (outcomes.get(outcome) ?? 0) + 1);
    const sorted = [...outcomes].sort((a, b) => b[1] - a[1]);
    const chip = ([name, times]) => make("li", {}, make("span", {}, `${name} `, make("b", {}, times)));
    tally.replaceChildren(...sorted.map(chip));
    const done = sorted.reduce((sum, [, times]) => sum + times, 0);
    progress.textContent = done < files.length ? `${done} answered so far` : "All answered. Choose one to see why.";
    if (done === files.length) announce(`All answered. ${sorted.map((pair) => pair.join(": ")).join(", ")}.`);
  }

  async function answer(queue) {
    for (const [n, tile] of queue) {
      try {
        tile.innerHTML = await fetchView(address.but({ item: n + 1, brief: true }), files, { signal, visited });
        tile.querySelector("svg")?.setAttribute("preserveAspectRatio", "xMidYMid slice");
      } catch (error) {
        if (signal.aborted) return;
        tile.querySelector(".absent").textContent = error.message;
        tile.querySelector("strong").textContent = "No answer";
      }
      count(tile.firstElementChild.dataset.outcome ?? "No answer");
    }
  }

  progress.textContent = "0 answered so far";
  const queue = tiles.entries();
  for (let n = 0; n < AT_ONCE; n++) answer(queue);
}

export function showNeighbours(address, files) {
  const item = Number(address.get("item"));
  const link = (words, to, exists = true) => {
    const href = address.but({ item: to, show: null, box: null });
    return make("a", { className: "button", ...(exists && { href }) }, words);
  };
  byId("batch").hidden = !(item && files.length > 1 && address.item.dataset.takes === "each");
  byId("batch").replaceChildren(
    link(`All ${files.length}`, null),
    make("span", {}, `Photo ${item}`),
    link("Previous", item - 1, item > 1),
    link("Next", item + 1, item < files.length),
  );
}
