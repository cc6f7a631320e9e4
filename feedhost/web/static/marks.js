// Read and flagged. A mark shows at once, and is sent when it can be.

import { addToCounts } from "./counts.js";
import { $, $$, emit, on } from "./page.js";
import { change, unsent } from "./unsent.js";

export const has = (item, state) => item.hasAttribute(`data-${state}`);

export function showButtons(item) {
  for (const button of $$(`.toggles[data-item="${item.dataset.id}"] [data-toggle]`)) {
    button.setAttribute("aria-pressed", has(item, button.dataset.toggle));
  }
}

function show(item, state, isOn) {
  item.toggleAttribute(`data-${state}`, isOn);
  showButtons(item);
  addToCounts(state === "unread" ? [state, "view", item.dataset.feed] : [state], isOn ? 1 : -1);
}

export function mark(item, state, isOn = !has(item, state)) {
  if (has(item, state) === isOn) return;
  show(item, state, isOn);
  change(`${state}.${item.dataset.id}`, Number(isOn));
  emit("marked", item);
}

on("submit", (event) => {
  const item = event.target.matches(".toggles") && $(`#item-${event.target.dataset.item}`);
  if (!item) return;
  event.preventDefault();
  mark(item, event.submitter.dataset.toggle);
});

on("flag-lost", ({ target }) => has(target, "flagged") && show(target, "flagged", false));

// The server draws an item without the marks that it has not been sent yet.
on("shown", ({ target }) => {
  for (const item of target.matches(".item") ? [target] : $$(".item", target)) {
    for (const state of ["unread", "flagged"]) {
      const value = unsent(`${state}.${item.dataset.id}`);
      if (value !== null && has(item, state) !== Boolean(value)) show(item, state, Boolean(value));
    }
  }
});
