// The keys. keys.html lists them.

import { mark } from "./marks.js";
import { go } from "./navigation.js";
import { $, on, root } from "./page.js";
import { close, inView, isOpen, open, openOriginal, select, step } from "./reading.js";
import { showMenu } from "./sidebar.js";

/** An action for the item in view, which is shown to be the one. */
const forItem = (action) => () => {
  const item = inView();
  if (!item) return;
  select(item);
  action(item);
};

const KEYS = {
  j: () => step(1),
  k: () => step(-1),
  o: () => (isOpen() ? close() : forItem(open)()),
  v: forItem(openOriginal),
  m: forItem((item) => mark(item, "unread")),
  s: forItem((item) => mark(item, "flagged")),
  A: () => $("#read-all")?.requestSubmit(),
  z: () => $(".toast [data-undo]")?.click(),
  Escape: () => ($("#nav.open") ? showMenu(false) : close()),
  "/"() {
    showMenu(true);
    $("#nav input").focus();
    $("#nav input").select();
  },
  "?": () => $("#keys").showModal(),
  a: () => go(`${root}/add`),
  gu: () => go(`${root}/`),
  gr: () => go(`${root}/river`),
  gf: () => go(`${root}/flagged`),
  ga: () => go(`${root}/all`),
};
let lead = "";

on("keydown", (event) => {
  if (event.target.matches("input:not([type=checkbox], [type=radio]), textarea, select")) {
    if (event.key === "Escape") event.target.blur();
  } else if (!(event.ctrlKey || event.metaKey || event.altKey || $("#keys").open)) {
    const action = KEYS[lead + event.key];
    lead = event.key === "g" ? "g" : "";
    if (action) {
      event.preventDefault();
      action();
    }
  }
});
