// The sidebar stays as it was left: which folders are open, and how far it is scrolled.
// On a narrow screen it is a drawer, which this opens without adding to the history.

import { $, $$, clickedLink, on } from "./page.js";
import { stored } from "./storage.js";

const opened = stored(localStorage, "folder");
const scrolled = stored(sessionStorage, "sidebar");

export function showMenu(isShown) {
  $("#nav").classList.toggle("open", isShown && getComputedStyle($("#nav")).position === "fixed");
  (isShown ? $("#nav a") : $("main")).focus({ preventScroll: true });
}

on("shown", ({ target }) => {
  if (target.id !== "nav") return;
  for (const folder of $$(".folder")) {
    const details = $("details", folder);
    if (!$("li [aria-current]", folder)) details.open = opened.get(folder.dataset.folder) ?? details.open;
  }
  $(".feed-list").scrollTop = scrolled.get("top") ?? 0;
});

on("scroll", ({ target }) => target === $(".feed-list") && scrolled.set("top", target.scrollTop), true);

on("click", (event) => {
  const summary = event.target.closest(".folder summary");
  if (summary) opened.set(summary.closest(".folder").dataset.folder, !summary.parentElement.open);
  const link = clickedLink(event);
  if (link?.matches(".menu, .open + .veil")) {
    event.preventDefault();
    showMenu(link.matches(".menu"));
  }
});
