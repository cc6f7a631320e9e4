// The address bar follows the reader, so that a reload, Back or a copy of it leads to the same
// place. web/listing.py says what its arguments mean; the history's state adds the exact pixels.

import { isRiver, list, offsetOf, rowOf, rows, scroller, scrollTo, topRow, view } from "./list.js";
import { has } from "./marks.js";
import { $, on, root } from "./page.js";

const SWAPPED = /^\/(|all|flagged|river|folder|search|feed\/\d+(\/edit)?|subscriptions|health|settings|mixes|add)$/;
const MOST_KEPT = 40;
const SETTLE_MS = 200;
let kept = []; // ids of items that were read or unflagged, and stay in this list; the latest last
let timer = null;
let isHeld = false;

/** Whether it is a page that the script goes to, and whose place it keeps. */
export const isSwapped = ({ origin, pathname }) => origin === location.origin && pathname.startsWith(root) && SWAPPED.test(pathname.slice(root.length));
export const current = () => $(".item[aria-current], .item:has(> a[aria-current])");
export const openedId = () => $(".opened")?.dataset.id;
export const argument = (name) => new URLSearchParams(location.search).get(name);

/** The list's address with a place in it. Unless `whole`, that is only how far it is scrolled. */
export function address({ whole = true } = {}) {
  const url = new URL(list().dataset.view, location);
  const all = rows();
  const opened = whole && rowOf(openedId());
  const top = topRow();
  const first = all.find((row) => row === opened || row === top);
  const isAtTop = first === all[0] && !$("a[rel=prev]") && !(isRiver() && (current() || scroller().scrollTop));
  const also = whole ? kept.filter((id) => id !== openedId()) : [];
  if (first && !isAtTop) url.searchParams.set("at", first.dataset.at);
  if (also.length) url.searchParams.set("also", also.join("."));
  if (opened && has(opened, "unread")) url.searchParams.set("keep", 1);
  if (whole && openedId()) url.searchParams.set("item", openedId());
  return url.pathname + url.search;
}

/** With `push`, the place becomes a new entry of the history, to which `push` adds its values. */
export function remember(push) {
  clearTimeout(timer);
  timer = null;
  if (isHeld || !isSwapped(location)) return;
  const row = list() && topRow();
  const state = {
    ...(push ?? history.state),
    row: row?.dataset.id,
    offset: row && offsetOf(row),
    current: current()?.dataset.id,
    scrolled: ($(".pane") ?? $("main")).scrollTop,
  };
  const url = list() ? address() : location.href;
  const isSame = url === location.pathname + location.search && JSON.stringify(state) === JSON.stringify(history.state);
  try {
    if (push || !isSame) history[push ? "pushState" : "replaceState"](state, "", url);
  } catch {
    rememberSoon(); // Safari limits how often, and a held key can pass that
  }
}

function rememberSoon() {
  timer ??= setTimeout(remember, SETTLE_MS);
}

/** While the address is of a page that is not shown yet, the old page must not write to it. */
export const hold = (held) => (isHeld = held);

/** For a page that has just been put in. */
export function restore() {
  kept = argument("also")?.split(".") ?? [];
  if (current()) keep(current());
  const { row, offset, scrolled } = history.state ?? {};
  if (scrolled !== undefined && !isRiver()) ($(".pane") ?? $("main")).scrollTop = scrolled;
  if (!list()) return;
  if (rowOf(row)) return scrollTo(rowOf(row), offset);
  if ($("a[rel=prev]")) scrollTo(rows()[0], view().top - scroller().getBoundingClientRect().top);
  current()?.scrollIntoView({ block: "nearest" });
}

function keep(item) {
  const { list: kind, onlyUnread } = list().dataset;
  const wouldGo = kind === "flagged" ? !has(item, "flagged") : onlyUnread !== undefined && !has(item, "unread");
  kept = [...kept.filter((id) => id !== item.dataset.id), ...(wouldGo ? [item.dataset.id] : [])].slice(-MOST_KEPT);
}

on("marked", ({ target }) => {
  keep(target);
  rememberSoon();
});
on("scroll", rememberSoon, true);
on("scrollend", () => remember(), true);
on("click", () => timer && remember(), true);
