// The rows of a list or the cards of the River: which are on the screen, and loading more of them
// in either direction while those stay where they are.

import { ask } from "./connection.js";
import { $, $$, emit, on, parse, remove } from "./page.js";

const GLIMPSE = 24; // pixels; a row that shows less is not on the screen
const loading = new WeakMap(); // by link

export const list = () => $("main[data-list]");
export const isRiver = () => list()?.dataset.list === "river";
export const scroller = () => (isRiver() ? list() : $(".scroll"));
export const rows = () => $$("[data-rows] > .item");
export const rowOf = (id) => document.getElementById(`item-${id}`);

/** The part of the window that shows rows. The River's header covers its top. */
export function view() {
  const { top, bottom } = scroller().getBoundingClientRect();
  return { top: isRiver() ? $(".river > header").getBoundingClientRect().bottom : top, bottom };
}

export function isOnScreen(row, { top, bottom } = view()) {
  const box = row.getBoundingClientRect();
  return box.bottom > top + GLIMPSE && box.top < bottom - GLIMPSE;
}

export function topRow() {
  const { top } = view();
  return rows().find((row) => row.getBoundingClientRect().bottom > top + GLIMPSE);
}

export const offsetOf = (row) => row.getBoundingClientRect().top - scroller().getBoundingClientRect().top;

export function scrollTo(row, offset) {
  const by = offsetOf(row) - offset;
  if (Math.abs(by) >= 1) scroller().scrollTop += by;
}

function holdingPlace(change) {
  const row = topRow();
  const offset = row && offsetOf(row);
  change();
  if (row?.isConnected) scrollTo(row, offset);
}

/** The addresses of pages bring the `also` of the address bar, for what was read a moment ago. */
async function fetchList(address) {
  const url = new URL(address, location);
  const also = new URLSearchParams(location.search).get("also");
  if (also) url.searchParams.set("also", also);
  const answer = await ask(url, { kind: "list" });
  return answer?.ok ? parse(answer.text) : null;
}

const takePart = (page, name) => $(`[data-part=${name}]`).replaceWith($(`[data-part=${name}]`, page));

/** Puts a page's rows among those that are there, which stay untouched, and ends before `last`. */
function merge(page, last) {
  const added = [];
  let next = last;
  for (const row of $$("[data-rows] > *", page).reverse()) {
    const known = row.id && document.getElementById(row.id);
    if (known) next = known;
    else if (row.id || !$(".left-off")) added.push((next = $("[data-rows]").insertBefore(row, next)));
  }
  for (const row of added) emit("shown", row);
}

/** `side` is "prev" or "next". Resolves to whether it was loaded. */
export function loadMore(side) {
  const link = $(`[data-part] a[rel=${side}]`);
  if (link && !loading.has(link)) loading.set(link, load(link, side).finally(() => loading.delete(link)));
  return link ? loading.get(link) : false;
}

async function load(link, side) {
  const page = await fetchList(link.href);
  if (!page || !link.isConnected) return false;
  holdingPlace(() => {
    merge(page, side === "prev" ? $("[data-rows]").firstElementChild : null);
    takePart(page, side);
  });
  emit("listed");
  return true;
}

/** Makes the list what the server has at this address now. Resolves to whether it could. */
export async function reloadList(address) {
  const main = list();
  const page = await fetchList(address);
  if (!page || !main.isConnected) return false;
  holdingPlace(() => {
    const stale = $$("[data-rows] > *").filter((row) => !row.id || !page.getElementById(row.id));
    stale.forEach(remove);
    merge(page, null);
    for (const name of ["prev", "next", "empty", "actions"]) takePart(page, name);
  });
  main.dataset.last = $("main", page).dataset.last;
  emit("listed");
  return true;
}

/** Keeps a screen and more of rows beyond either edge. */
export function fill() {
  if (!list()) return;
  const { scrollTop, scrollHeight, clientHeight } = scroller();
  if (scrollTop < clientHeight) loadMore("prev");
  if (scrollHeight - scrollTop < 2.5 * clientHeight) loadMore("next");
}

on("scroll", ({ target }) => target === scroller() && fill(), true);
on("listed", fill);
on("connected", fill);
