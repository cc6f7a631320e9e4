// Keeps the counts current while the page is visible, and offers the items that have arrived.

import { ask, state, useCsrf } from "./connection.js";
import { setCounts } from "./counts.js";
import { isRiver, list, reloadList, rowOf, rows, scroller } from "./list.js";
import { has } from "./marks.js";
import { go } from "./navigation.js";
import { $, counted, offer, on, root, words } from "./page.js";
import { address, current, openedId, remember } from "./place.js";
import { select } from "./reading.js";
import { changesMade, hasUnsent, sendAll } from "./unsent.js";

const EVERY_MS = 15_000;
const OFFLINE_EVERY_MS = 5_000;
let timer;
let stamp = ""; // of the counts that are shown
let arrived = 0; // items of this list, since it was drawn

function rest() {
  clearTimeout(timer);
  if (!document.hidden) timer = setTimeout(check, state === "offline" ? OFFLINE_EVERY_MS : EVERY_MS);
}

async function check() {
  clearTimeout(timer);
  if (document.hidden) return;
  if (state === "online") await sendAll();
  const [main, made] = [$("main"), changesMade];
  const { counted: which, last } = main.dataset;
  const answer = await ask(`${root}/counts?stamp=${stamp}${which ? `&last=${last}&${which}` : ""}`);
  rest();
  if (!answer?.ok) return;
  const found = JSON.parse(answer.text);
  useCsrf(found.csrf);
  // An answer that crossed with a change here is out of date.
  if (!main.isConnected || last !== main.dataset.last || made !== changesMade || hasUnsent()) return;
  stamp = found.stamp;
  if (!found.counts) return;
  setCounts(found.counts);
  arrived = found.new;
  if (arrived && !rows().length) return bringIn();
  showNews();
}

/** Less those that scrolling has loaded already. */
function showNews() {
  if (!list()) return;
  const { last, onlyUnread } = list().dataset;
  const listed = rows().filter((row) => row.dataset.id > Number(last) && (onlyUnread === undefined || has(row, "unread")));
  const count = arrived - listed.length;
  Object.assign($(".news button"), { hidden: count <= 0, textContent: counted(words.newItems, count) });
}

async function bringIn() {
  const main = list();
  const isAtTop = !scroller().scrollTop && !(isRiver() && current());
  await sendAll();
  remember();
  if (!main.isConnected || !(await reloadList(address()))) return;
  arrived = 0;
  stamp = "";
  showNews();
  if (isAtTop) scroller().scrollTop = 0;
  else offer(words.newItemsListed, words.goToTop, goToTop);
  ($(".reading .pane") ?? scroller()).focus({ preventScroll: true });
  remember();
}

const goToTop = () => ($("a[rel=prev]") ? go(list().dataset.view) : scroller().scrollTo(0, 0));

on("click", ({ target }) => target.closest(".news button") && bringIn());
on("listed", () => {
  if (!current()) select(rowOf(openedId()));
  showNews();
});
on("shown", ({ target }) => {
  if (target.id !== "main") return;
  [stamp, arrived] = ["", 0];
  rest();
});
on("visibilitychange", check);
on("connected", check);
for (const name of ["online", "offline"]) addEventListener(name, check);
addEventListener("pageshow", ({ persisted }) => persisted && check());
