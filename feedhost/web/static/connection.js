// Requests to feedhost, and the notice that it cannot be reached or that the user is logged out.

import { $, $$, emit, root, user } from "./page.js";

const TIMEOUT_MS = 20_000;
const SLOW_TIMEOUT_MS = 120_000; // for a form that has feedhost fetch something
const UNREACHABLE = [502, 503, 504]; // as a proxy says it

export let state = "online"; // or "offline" or "logged-out"
export const csrf = () => $("meta[name=csrf]").content;

function become(next) {
  if (next === state) return;
  state = next;
  for (const notice of $$("#connection p")) notice.hidden = notice.dataset.state !== state;
  if (state === "online") emit("connected");
}

/** `{ ok, status, url, text }`, or null when the notice says why there is no answer. */
export async function ask(address, { body, kind = "fetch", keepalive = false, isSlow = false, isRetry = false } = {}) {
  const headers = { "X-Requested-With": kind, "X-Feedhost-User": user };
  const signal = AbortSignal.timeout(isSlow ? SLOW_TIMEOUT_MS : TIMEOUT_MS);
  let answer;
  try {
    const response = await fetch(address, { method: body ? "POST" : "GET", body, headers, keepalive, signal });
    answer = { ok: response.ok, status: response.status, url: response.url, text: await response.text() };
  } catch {
    answer = null;
  }
  if (!answer || UNREACHABLE.includes(answer.status)) become("offline");
  else if (answer.status === 403 && !body) become("logged-out");
  else if (answer.status !== 403) become("online");
  else if (!isRetry && (await renewCsrf(body))) return ask(address, { body, kind, isSlow, isRetry: true });
  return state === "online" ? answer : null;
}

/** After logging in again in another tab, the same user has another token. */
export function useCsrf(token) {
  $("meta[name=csrf]").content = token;
  for (const field of $$("input[name=csrf]")) field.value = token;
}

/** Whether a refused form has a new token now. If the user is logged out, this finds that. */
async function renewCsrf(body) {
  const answer = await ask(`${root}/counts`);
  if (answer?.ok) useCsrf(JSON.parse(answer.text).csrf);
  body.set("csrf", csrf());
  return answer?.ok;
}

$("#connection a").addEventListener("click", ({ currentTarget: link }) => {
  link.search = new URLSearchParams({ next: location.pathname.slice(root.length) + location.search });
});
