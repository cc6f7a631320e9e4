// Starts the reader's scripts. Every page also works without them.

import "./forms.js";
import "./keys.js";
import "./live.js";
import "./player.js";
import { start } from "./navigation.js";
import { root } from "./page.js";
import { sendAll } from "./unsent.js";

start();
sendAll();

const version = import.meta.url.split("/").at(-2);
navigator.serviceWorker?.register(`${root}/service-worker.js?v=${version}`); // only with HTTPS or on localhost
