// Starts the reader's scripts. Every page also works without them.

import "./forms.js";
import "./keys.js";
import "./live.js";
import "./player.js";
import { start } from "./navigation.js";
import { language, root } from "./page.js";
import { sendAll } from "./unsent.js";

start();
sendAll();

const version = import.meta.url.split("/").at(-2);
// There is one only with HTTPS or on localhost. A new address has it fetch the offline notice again.
navigator.serviceWorker?.register(`${root}/service-worker.js?v=${version}&language=${language}`);
