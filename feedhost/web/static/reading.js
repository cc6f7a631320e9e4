// Choosing, opening and closing items. Those ahead are fetched early, which marks nothing.

import { ask } from "./connection.js";
import { isOnScreen, isRiver, list, loadMore, rowOf, rows, topRow, view } from "./list.js";
import { has, mark, showButtons } from "./marks.js";
import { $, clickedLink, counted, emit, offer, on, remove, root, tell, words } from "./page.js";
import { argument, current, openedId, remember } from "./place.js";

const AHEAD = 5; // enough for a press every 25 ms, with 100 ms to feedhost and back
const MOST_FETCHED = 30;
const fetched = new Map(); // answers by item, the last used last
let stepping = Promise.resolve();

export const isOpen = () => Boolean(openedId());
const focusOf = (item) => (isRiver() ? item : $("a", item));

/** Whether only the end of a card still shows, above the one that is being read. */
function isPassed(card) {
  const [box, { top, bottom }] = [card.getBoundingClientRect(), view()];
  return isRiver() && box.bottom - top < Math.min(box.height / 2, (bottom - top) / 3);
}

/** The item that keys act on: the open one, or else one that is on the screen. */
export function inView() {
  const item = current();
  if (!list() || isOpen() || (item && isOnScreen(item) && !isPassed(item))) return item;
  const top = topRow();
  return (top && isPassed(top) && rows()[rows().indexOf(top) + 1]) || top;
}

export function select(item) {
  if (current()) focusOf(current()).removeAttribute("aria-current");
  if (item) focusOf(item).setAttribute("aria-current", "true");
}

function fetchItem({ dataset: { id } }) {
  const answer = fetched.get(id) ?? ask(`${root}/item/${id}`);
  fetched.delete(id);
  fetched.set(id, answer);
  if (fetched.size > MOST_FETCHED) fetched.delete(fetched.keys().next().value);
  answer.then((got) => got?.ok || fetched.delete(id));
  return answer;
}

function fetchAhead() {
  if (!list() || isRiver()) return;
  const all = rows();
  const at = all.indexOf(inView());
  all.slice(Math.max(at - 1, 0), at + AHEAD + 1).filter((row) => row.dataset.id !== openedId()).forEach(fetchItem);
  if (at + AHEAD >= all.length) loadMore("next");
}

export async function open(item, { byHistory = false } = {}) {
  select(item);
  item.scrollIntoView({ block: isRiver() ? "start" : "nearest" });
  if (isRiver()) {
    item.focus({ preventScroll: true });
    mark(item, "unread", false);
    return remember();
  }
  const fetching = fetchItem(item);
  fetchAhead();
  const answer = await fetching;
  if (!item.isConnected) return;
  if (answer?.ok) mark(item, "unread", false);
  if (item !== current()) return;
  if (answer?.ok) return show(item, answer.text, byHistory);
  if (isOpen()) select(rowOf(openedId()));
  if (answer?.status === 404) remove(item);
  tell(answer?.status === 404 ? words.itemGone : words.itemUnavailable);
}

function show(item, html, byHistory) {
  // One step back leads to the list, however many items were read.
  const isFirst = !isOpen() && !byHistory;
  if (isFirst) remember();
  const pane = $(".pane");
  remove($(".opened"));
  pane.insertAdjacentHTML("afterbegin", html);
  list().classList.add("reading");
  pane.scrollTop = byHistory ? (history.state?.scrolled ?? 0) : 0;
  pane.focus();
  showButtons(item);
  emit("shown", $(".opened"));
  remember(isFirst ? { fromList: true } : undefined);
}

export function hide() {
  remove($(".opened"));
  list().classList.remove("reading");
  if (current()) focusOf(current()).focus();
  remember();
}

export function close() {
  if (!isOpen()) return;
  if (history.state?.fromList) history.back();
  else hide();
}

/** Presses take turns, so that none is lost while more rows load. */
export const step = (by) => (stepping = stepping.then(() => list() && move(by)));

async function move(by) {
  const from = inView() ?? topRow();
  if (!from) return;
  if (from !== current()) {
    // The first press takes the item at the top, unless a card is being read further down.
    const isBegun = isRiver() && from.getBoundingClientRect().top < view().top - 1;
    if (by > 0 ? !isBegun : isBegun || !isRiver()) return void open(from);
  }
  const beside = () => rows()[rows().indexOf(from) + by];
  if (!beside()) await loadMore(by > 0 ? "next" : "prev");
  if (from.isConnected && beside()) open(beside());
}

export function openOriginal(item) {
  if (!item.dataset.link) return tell(words.noLink);
  Object.assign(document.createElement("a"), { href: item.dataset.link, target: "_blank", rel: "noopener noreferrer" }).click();
  mark(item, "unread", false);
}

function readToHere() {
  const all = rows();
  const read = all.slice(0, all.indexOf(inView()) + 1).filter((item) => has(item, "unread"));
  const markAll = (unread) => read.forEach((item) => mark(item, "unread", unread));
  markAll(false);
  offer(counted(words.markedRead, read.length), words.undo, () => markAll(true)).toggleAttribute("data-undo");
}

/** For a page that has just been put in. */
export function begin() {
  fetched.clear();
  if (!list()) return;
  if (!current()) select(rowOf(history.state?.current));
  if (isOpen() && current() && !argument("keep")) mark(current(), "unread", false);
}

on("listed", fetchAhead);
on("connected", fetchAhead);
on("click", (event) => {
  if (event.target.closest("#read-to-here")) return readToHere();
  const link = clickedLink(event);
  if (link?.matches(".items a")) open(link.closest(".item"));
  else if (link?.dataset.step === "0") close();
  else if (link?.dataset.step) step(Number(link.dataset.step));
  else if (link?.matches("[data-part] a[rel=prev], [data-part] a[rel=next]")) loadMore(link.rel);
  else return;
  event.preventDefault();
});
