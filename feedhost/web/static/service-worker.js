// Shows a notice in place of the browser's error page. It keeps that notice and its files, and
// never a page or an item, so nothing private is left in it.

const ours = (path) => new URL(path, location).href;
const CACHE = `feedhost ${ours("./")}`;
const NOTICE = ours("offline");
const VERSION = new URLSearchParams(location.search).get("v");
const FILES = ["style.css", "item.css", "icon.svg", "offline.js"].map((name) => ours(`static/${name}?v=${VERSION}`));

async function install() {
  await caches.delete(CACHE);
  await (await caches.open(CACHE)).addAll([NOTICE, ...FILES]);
  await skipWaiting();
}

async function page({ preloadResponse, request }) {
  try {
    return (await preloadResponse) ?? (await fetch(request));
  } catch {
    return caches.match(NOTICE);
  }
}

addEventListener("install", (event) => event.waitUntil(install()));
// The browser then asks for a page while this worker is still starting.
addEventListener("activate", (event) => event.waitUntil(registration.navigationPreload?.enable()));
addEventListener("fetch", (event) => {
  const { mode, method, url } = event.request;
  if (mode === "navigate" && method === "GET") event.respondWith(page(event));
  else if (FILES.includes(url)) event.respondWith(caches.match(url, { ignoreVary: true }).then((kept) => kept ?? fetch(url)));
});
