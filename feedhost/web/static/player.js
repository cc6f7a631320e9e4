// What is playing goes on when its item leaves the page: it moves to the player below the panes.
// Each episode's position is kept on the server, and it resumes there.

import { ask } from "./connection.js";
import { $, $$, on, root } from "./page.js";
import { stored } from "./storage.js";
import { change, unsent } from "./unsent.js";

const SAVE_EVERY_SECONDS = 15;
const PAGE_LOAD_MS = 10_000; // a page that comes sooner than this plays on by itself
const dock = $("#player");
const slot = $("div", dock);
const carried = stored(sessionStorage, "player"); // over a page load
const episodes = new WeakMap(); // by element: `{ key, item, title, saved }`

const docked = () => slot.firstElementChild;
const playing = (within = document) => $$("audio, video", within).filter((media) => episodes.has(media) && !media.paused);
const itemOf = (element) => element.closest("[data-id]");
const about = (item) => ({ item: item.dataset.id, title: $("h2", item).textContent });

function save(media) {
  const episode = episodes.get(media);
  const seconds = media.ended ? 0 : Math.floor(media.currentTime);
  // Until it has loaded, its time is not one that the user chose.
  if (!episode || !media.readyState || seconds === episode.saved) return;
  episode.saved = seconds;
  change(episode.key, seconds);
}

function clear() {
  if (episodes.has(docked())) save(docked());
  slot.replaceChildren();
  dock.hidden = true;
}

function putInDock(element, { item, title }) {
  clear();
  Object.assign($("a", dock), { href: `${root}/all?item=${item}`, textContent: title });
  dock.hidden = false;
  // A frame starts again if it is appended.
  if (element.matches("iframe")) slot.moveBefore(element, null);
  else slot.append(element);
}

async function resume(all) {
  const items = new Set(all.map((media) => episodes.get(media).item));
  const answer = await ask(`${root}/played?items=${[...items].join(".")}`);
  const positions = answer?.ok ? JSON.parse(answer.text) : {};
  for (const media of all) {
    const episode = episodes.get(media);
    const seconds = unsent(episode.key) ?? positions[episode.key];
    if (seconds && episode.saved === 0) media.currentTime = episode.saved = seconds;
  }
}

let arrived = []; // players that were shown in this moment, for which one request will do

on("shown", ({ target }) => {
  for (const media of $$("audio, video", target).filter(itemOf)) {
    const item = itemOf(media);
    const key = `played.${item.dataset.id}.${$$("audio, video", item).indexOf(media)}`;
    if (episodes.get(docked())?.key === key) {
      media.replaceWith(docked());
      clear();
    } else {
      episodes.set(media, { key, ...about(item), saved: 0 });
      if (arrived.push(media) === 1) queueMicrotask(() => resume(arrived.splice(0)));
    }
  }
});

on("leaving", ({ target }) => {
  const [media] = playing(target);
  const frame = slot.moveBefore && $("iframe", target);
  if (media) putInDock(media, episodes.get(media));
  else if (frame && itemOf(frame)) putInDock(frame, about(itemOf(frame)));
});

// These events do not bubble, so they are caught on their way down.
on("play", ({ target: media }) => {
  if (!episodes.has(media) && !media.matches("iframe")) return;
  for (const other of playing()) if (other !== media) other.pause();
  if (docked() !== media) clear();
  if (navigator.mediaSession && episodes.has(media)) navigator.mediaSession.metadata = new MediaMetadata({ title: episodes.get(media).title });
}, true);
on("timeupdate", ({ target: media }) => Math.abs(media.currentTime - episodes.get(media)?.saved) > SAVE_EVERY_SECONDS && save(media), true);
for (const name of ["pause", "seeked"]) on(name, ({ target }) => save(target), true);
$("button", dock).addEventListener("click", clear);

addEventListener("pagehide", () => {
  const media = playing()[0] ?? docked();
  if (!episodes.has(media)) return carried.remove("episode");
  save(media);
  const { localName: tag, currentSrc, src, currentTime, playbackRate, paused } = media;
  const left = { tag, src: currentSrc || src, currentTime, playbackRate, paused, at: Date.now() };
  carried.set("episode", { ...left, episode: episodes.get(media) });
}, true);

if (carried.get("episode")) {
  const { tag, src, currentTime, playbackRate, paused, at, episode } = carried.get("episode");
  const media = Object.assign(document.createElement(tag), { controls: true, preload: "none", src, currentTime, playbackRate });
  episodes.set(media, episode);
  putInDock(media, episode);
  if (!paused && Date.now() - at < PAGE_LOAD_MS) media.play().catch(() => {}); // the browser may want a press
}
