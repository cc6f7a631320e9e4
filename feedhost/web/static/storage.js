// What the browser keeps, apart for each user and for each feedhost on one origin.

import { root, user } from "./page.js";

const OURS = `feedhost ${root} `;
const keysOf = (area, prefix) => Object.keys(area).filter((key) => key.startsWith(prefix));
let isClosed = false;

export function stored(area, name) {
  const prefix = `${OURS}${user} ${name} `;
  return {
    keys: () => keysOf(area, prefix).map((key) => key.slice(prefix.length)),
    get: (key) => JSON.parse(area.getItem(prefix + key)),
    set: (key, value) => isClosed || area.setItem(prefix + key, JSON.stringify(value)),
    remove: (key) => area.removeItem(prefix + key),
  };
}

/** For logging out. This page stores nothing after it. */
export function forgetAll() {
  isClosed = true;
  for (const area of [localStorage, sessionStorage]) {
    for (const key of keysOf(area, `${OURS}${user} `)) area.removeItem(key);
  }
}
