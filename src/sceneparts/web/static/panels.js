// A view may hold a panel for each match or frame. The address's `show` says which one is open.
import { Address } from "./address.js";
import { byId, on } from "./dom.js";
import { preload } from "./pictures.js";
import { announce } from "./status.js";

const FRAME_MILLISECONDS = 250;

const panelsOf = (view) => [...view.querySelectorAll("[data-shown]")];

export function openPanel(view, address, { reveal = false } = {}) {
  const panels = panelsOf(view);
  const open = panels.find((panel) => panel.dataset.shown === address.get("show")) ?? panels[0];
  if (!open) return;
  for (const panel of panels) panel.hidden = panel !== open;
  for (const tile of view.querySelectorAll(".panels .tile")) {
    tile.ariaCurrent = tile.dataset.id === open.dataset.shown ? "true" : null;
  }
  const slider = view.querySelector(".player input");
  if (slider) Object.assign(slider, { value: open.dataset.shown, ariaValueText: open.firstElementChild.textContent });
  if (!reveal) return;
  announce(open.querySelector(".large + .large figcaption").textContent);
  if (open.getBoundingClientRect().top < 60) open.scrollIntoView();
}

const at = (frame) => Address.current().but({ show: frame });

// Browsers limit how often the address may change, so it follows only once the slider is let go.
const settle = (slider) => history.replaceState(history.state, "", String(at(slider.value)));

on("input", ".player input", (slider) => openPanel(byId("view"), at(slider.value)));
on("change", ".player input", settle);
on("click", "[data-play]", async (button) => {
  const [view, slider] = [byId("view"), button.parentNode.querySelector("input")];
  const set = (playing) => Object.assign(button, { ariaPressed: playing, textContent: playing ? "Pause" : "Play" });
  if (button.ariaPressed === "true") return set(false);
  const turn = (button.turn = Symbol());
  const playing = () => button.isConnected && button.ariaPressed === "true" && button.turn === turn;
  set(true);
  let next = slider.value === slider.max ? 0 : slider.valueAsNumber + 1;
  for (let panel; (panel = panelsOf(view)[next]); next = slider.valueAsNumber + 1) {
    await Promise.all([preload(view, panel), new Promise((resolve) => setTimeout(resolve, FRAME_MILLISECONDS))]);
    if (!playing()) break;
    openPanel(view, at(next));
  }
  if (!button.isConnected || button.turn !== turn) return;
  set(false);
  settle(slider);
});
