// Changes, such as `unread.7` = 0, wait in the browser's storage until feedhost has them.

import { ask, csrf, state } from "./connection.js";
import { emit, on, root, tell, words } from "./page.js";
import { stored } from "./storage.js";

const MOST_AT_ONCE = 100;
const changes = stored(localStorage, "unsent");
let sending = Promise.resolve();

export let changesMade = 0;
export const unsent = changes.get;
export const hasUnsent = () => changes.keys().length > 0;

export function change(key, value) {
  changes.set(key, value);
  changesMade++;
  if (state === "online") sendAll();
}

/** One request at a time, so that the last change to an item is the last to arrive. */
export const sendAll = () => (sending = sending.then(send));

async function send() {
  const batch = changes.keys().slice(0, MOST_AT_ONCE).map((key) => [key, changes.get(key)]);
  if (!batch.length) return;
  const body = new URLSearchParams([...batch, ["csrf", csrf()]]);
  const answer = await ask(`${root}/marks`, { body, keepalive: true });
  if (!answer?.ok) return;
  for (const id of answer.text ? JSON.parse(answer.text).lost_flags : []) {
    tell(words.flagLost);
    emit("flag-lost", document.getElementById(`item-${id}`) ?? document.body);
  }
  for (const [key, value] of batch) if (changes.get(key) === value) changes.remove(key);
  await send();
}

on("connected", sendAll);
addEventListener("pagehide", send); // there is no time to wait for a turn
