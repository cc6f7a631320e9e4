// Keys, and reading without page loads. Every page also works without this.

const $ = (selector, within = document) => within.querySelector(selector);
const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];
const root = document.documentElement.dataset.root;
const panes = $(".panes");
const pane = $(".pane");

let current = $(".item:has(> [aria-current])");
let ahead = {}; // the next item's pane, fetched before it is asked for
let saving = Promise.resolve(); // changes reach the server in the order that they were made
let loading = null;

async function ask(address, body) {
  const headers = { "X-Requested-With": "fetch" };
  const response = await fetch(address, { method: body ? "POST" : "GET", body, headers, keepalive: !!body });
  if (!response.ok) throw new Error(response.statusText);
  return response.text();
}

function tell(text) {
  const toast = $(".toast");
  toast.textContent = text;
  toast.getAnimations().forEach((animation) => (animation.currentTime = 0));
}

function save(address, values, undo) {
  const body = new URLSearchParams({ ...values, csrf: $("meta[name=csrf]").content });
  saving = saving.then(() => ask(address, body)).catch(() => {
    undo?.();
    tell("That was not saved. Check the connection, or reload the page.");
  });
}

// Read and flagged

const OPPOSITE = { unread: "read", flagged: "unflagged" };
const has = (item, state) => item.hasAttribute(`data-${state}`);

function showButtons(item) {
  for (const button of $$(`.toggles[data-item="${item.dataset.id}"] [data-toggle]`)) {
    button.setAttribute("aria-pressed", has(item, button.dataset.toggle));
  }
}

function show(item, state, on) {
  if (has(item, state) === on) return;
  item.toggleAttribute(`data-${state}`, on);
  showButtons(item);
  const counts = [$(`[data-count=${state}]`)];
  if (state === "unread") {
    const feed = $(`[data-count="${item.dataset.feed}"]`);
    counts.push(feed, $("[data-count=view]"), feed?.closest(".folder")?.querySelector(".count"));
  }
  for (const count of counts.filter(Boolean)) {
    count.textContent = Math.max(Number(count.textContent) + (on ? 1 : -1), 0) || (count.matches(".count") ? "" : 0);
  }
}

function mark(item, state, on = !has(item, state)) {
  if (has(item, state) === on) return;
  show(item, state, on);
  save(`${root}/item/${item.dataset.id}`, { mark: on ? state : OPPOSITE[state] }, () => show(item, state, !on));
}

// Moving through the items

function select(item) {
  const marked = (each) => (panes ? $("a", each) : each);
  if (current) marked(current).removeAttribute("aria-current");
  current = item;
  marked(item).setAttribute("aria-current", "true");
  item.scrollIntoView({ block: panes ? "nearest" : "start" });
}

function beside(step) {
  const items = $$(".item");
  return items[current ? items.indexOf(current) + step : 0];
}

function paneOf(item) {
  const html = ahead.item === item ? ahead.html : ask(`${root}/item/${item.dataset.id}`).catch(() => null);
  ahead = { item, html };
  return html;
}

async function open(item, remember = true) {
  select(item);
  if (!panes) {
    item.focus({ preventScroll: true });
    return mark(item, "unread", false);
  }
  const address = $("a", item).href;
  const fetched = paneOf(item);
  mark(item, "unread", false);
  const html = await fetched;
  if (item !== current) return;
  if (html === null) return location.assign(address);
  // One step back leads to the list, however many items were read.
  if (remember) history[isOpen() ? "replaceState" : "pushState"]({ fromList: !isOpen() || history.state?.fromList }, "", address);
  $(".opened")?.remove();
  pane.insertAdjacentHTML("afterbegin", html);
  panes.classList.add("reading");
  pane.scrollTop = 0;
  pane.focus();
  showButtons(item);
  localiseTimes(pane);
  if (beside(1)) paneOf(beside(1));
}

const isOpen = () => panes?.classList.contains("reading");

function hide() {
  $(".opened")?.remove();
  panes.classList.remove("reading");
  if (current) $("a", current).focus();
}

function close() {
  if (!isOpen()) return;
  if (history.state?.fromList) return history.back();
  history.replaceState(null, "", panes.dataset.view);
  hide();
}

async function step(by) {
  if (by > 0 && !beside(1) && $("a[rel=next]")) await loadMore();
  if (beside(by)) await open(beside(by));
}

function loadMore() {
  const link = $("a[rel=next]");
  if (!panes) return link.click();
  loading ??= ask(link.href)
    .then((html) => {
      const page = new DOMParser().parseFromString(html, "text/html");
      $(".items").append(...$$(".items > li", page).filter((row) => !document.getElementById(row.id)));
      const next = $("a[rel=next]", page);
      if (next) link.href = next.getAttribute("href");
      else link.parentElement.remove();
    })
    .catch(() => tell("More items could not be loaded."))
    .finally(() => (loading = null));
  return loading;
}

function localiseTimes(within) {
  for (const time of $$("time[data-local]", within)) {
    time.textContent = new Date(time.dateTime).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  }
}

// Events

const go = (path) => () => saving.then(() => location.assign(root + path));
const KEYS = {
  j: () => step(1),
  k: () => step(-1),
  o: () => (isOpen() ? close() : (current ?? beside(0)) && open(current ?? beside(0))),
  v: () => $("a.original", panes ? pane : current ?? document)?.click(),
  m: () => current && mark(current, "unread"),
  s: () => current && mark(current, "flagged"),
  A: () => $("#read-all")?.requestSubmit(),
  Escape: close,
  "/"() {
    const box = $("#nav input");
    if (getComputedStyle(box).visibility === "hidden") location.hash = "nav";
    box.focus();
    box.select();
  },
  "?": () => $("#keys").showModal(),
  a: go("/add"),
  gu: go("/"),
  gr: go("/river"),
  gf: go("/flagged"),
  ga: go("/all"),
};
let lead = "";

document.addEventListener("keydown", (event) => {
  if (event.target.matches("input:not([type=checkbox], [type=radio])")) {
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

document.addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  if (link.matches(".items a")) open(link.closest(".item"));
  else if (link.dataset.step === "0") close();
  else if (link.dataset.step) step(Number(link.dataset.step));
  else if (link.matches(".list a[rel=next]")) loadMore();
  else if (link.id === "bookmarklet") tell("Drag it to your bookmarks bar.");
  else return;
  event.preventDefault();
});

document.addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  const item = form.dataset.item && $(`#item-${form.dataset.item}`);
  const question = submitter?.dataset.confirm ?? form.dataset.confirm;
  if (item) {
    event.preventDefault();
    mark(item, submitter.dataset.toggle);
  } else if (question && !confirm(question)) {
    event.preventDefault();
  } else if ("slow" in form.dataset) {
    form.ariaBusy = "true";
  }
});

document.addEventListener("change", ({ target: input }) => {
  if ("all" in input.dataset) {
    for (const box of $$("[name=feed]", input.closest(".card"))) box.checked = input.checked;
  } else if (input.dataset.most) {
    const tooLarge = input.files[0]?.size > Number(input.dataset.most);
    input.setCustomValidity(tooLarge ? "This file is too large. Import it in parts." : "");
  } else if (input.form?.id === "looks") {
    const values = Object.fromEntries(new FormData(input.form));
    Object.assign(document.documentElement.dataset, { size: values.text_size, theme: values.theme });
    save(input.form.action, values);
  }
});

addEventListener("pageshow", () => $$("[aria-busy]").forEach((form) => form.removeAttribute("aria-busy")));

addEventListener("popstate", () => {
  const item = document.getElementById(`item-${new URLSearchParams(location.search).get("item")}`);
  if (!item) isOpen() && hide();
  else if (item !== current || !isOpen()) open(item, false);
});

// The sidebar stays as it was left: which folders are open, and how far it is scrolled.

const feedList = $(".feed-list");
const folded = JSON.parse(localStorage.folders ?? "{}");
for (const folder of $$(".folder")) {
  const details = $("details", folder);
  const name = `/${folder.dataset.folder}`;
  if (!$("li [aria-current]", folder)) details.open = folded[name] ?? details.open;
  $("summary", folder).addEventListener("click", () => {
    localStorage.folders = JSON.stringify(Object.assign(folded, { [name]: !details.open }));
  });
}
feedList.scrollTop = sessionStorage.feedList ?? 0;
addEventListener("pagehide", () => (sessionStorage.feedList = feedList.scrollTop));

localiseTimes(document);
if (current) select(current);
// So that the space bar and the arrows scroll what is being read.
if (document.activeElement === document.body && !$("[autofocus]")) (isOpen() ? pane : $("#main")).focus({ preventScroll: true });
