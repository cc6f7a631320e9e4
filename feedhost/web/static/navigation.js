// Goes from page to page by swapping the sidebar and the main part, so that the player lives on.

import { ask, csrf } from "./connection.js";
import { list, rowOf, scroller } from "./list.js";
import { $, $$, clickedLink, emit, on, parse, remove, root, tell, words } from "./page.js";
import { address, argument, hold, isSwapped, openedId, remember, restore } from "./place.js";
import { begin, hide, isOpen, open } from "./reading.js";
import { sendAll } from "./unsent.js";

const PLACE = ["at", "before", "start", "above", "item", "also", "keep"];
const assetsOf = (page) => $$("head > :is(script, link, [http-equiv], [name=user], [name=words])", page).map((each) => each.outerHTML).join();
const assets = assetsOf(document);

let shown; // which page it is, whatever the place in it
let latest = 0; // a later request overtakes an earlier one
let missed = false; // Back or Forward could not be followed

function pageAt(href) {
  const url = new URL(href);
  for (const name of PLACE) url.searchParams.delete(name);
  return url.pathname + url.search;
}

/** `entry` says what the history gets: "pushState", "replaceState", or null if it is there already. */
async function visit(href, entry, body) {
  const [turn, item] = [++latest, openedId()];
  document.body.classList.add("waiting");
  await sendAll();
  const answer = await ask(href, { body, isSlow: Boolean(body) });
  document.body.classList.remove("waiting");
  if (turn !== latest || (body && item !== openedId())) return; // the reader has moved on
  missed = !answer && !entry;
  if (!answer) return tell(body ? words.formUnavailable : words.pageUnavailable);
  const page = parse(answer.text);
  if (body && !answer.ok) return tell($("main .card p", page)?.textContent ?? words.failed);
  // Such as an error, another language, or a newer feedhost with other scripts.
  if (assetsOf(page) !== assets) return entry ? location.assign(body ? answer.url : href) : location.reload();
  if (entry) {
    remember();
    const state = body ? history.state : null; // a form's answer is shown at the same place
    history[answer.url === location.href ? "replaceState" : entry](state, "", answer.url);
  }
  document.title = page.title;
  for (const id of ["nav", "main"]) {
    const old = document.getElementById(id);
    const next = old.nextSibling;
    remove(old);
    next.before(page.getElementById(id));
  }
  tell(...$(".toast", page).childNodes);
  start();
}

/** For the page that was loaded, and each that is swapped in. */
export function start() {
  shown = pageAt(location.href);
  missed = false;
  hold(false);
  emit("shown", $("#nav"));
  emit("shown", $("main"));
  begin();
  restore();
  // So that the space bar and the arrows scroll what is being read.
  const focused = list() ? $(".reading .pane") ?? scroller() : $("main [autofocus]") ?? $("main");
  if (!document.activeElement.matches("input")) focused.focus({ preventScroll: true });
  emit("listed");
}

export const go = (href) => visit(href, "pushState");

function followHistory({ state } = history) {
  latest++;
  const item = argument("item");
  if (pageAt(location.href) !== shown || (item && item !== openedId() && !rowOf(item))) {
    hold(true);
    return visit(location.href, null);
  }
  hold(false);
  missed = false;
  if (!list()) return;
  if (item && item !== openedId()) open(rowOf(item), { byHistory: true });
  else if (!item && isOpen()) hide();
  else if (state) restore(); // as after a footnote
}

addEventListener("popstate", followHistory);
on("connected", () => missed && followHistory());

on("click", (event) => {
  const link = clickedLink(event);
  if (!link || link.target || link.hash || !isSwapped(link)) return;
  event.preventDefault();
  go(link.href);
});

// `data-swap` posts a form and comes back to this place: with "list", to the list alone, and with
// "back", to where the form says.
on("submit", async (event) => {
  const { target: form, submitter } = event;
  const url = new URL(form.getAttribute("action") ?? "", location);
  const isSearch = form.method === "get" && isSwapped(url);
  if (event.defaultPrevented || !(isSearch || "swap" in form.dataset)) return;
  event.preventDefault();
  const fields = new URLSearchParams(new FormData(form, submitter));
  if (isSearch) return go(`${url.pathname}?${fields}`);
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  fields.set("csrf", csrf());
  if (list() && form.dataset.swap !== "back") fields.set("back", address({ whole: form.dataset.swap !== "list" }).slice(root.length));
  await visit(url, "replaceState", fields);
  form.ariaBusy = null;
});
