// Small comforts of the pages that have forms.

import { ask, state } from "./connection.js";
import { $$, clickedLink, on, root, tell, words } from "./page.js";
import { forgetAll } from "./storage.js";
import { sendAll } from "./unsent.js";

async function logOut(form) {
  // A pause is what saves an episode's position.
  const playing = $$("audio, video").filter((media) => !media.paused);
  await Promise.all(playing.map((media) => new Promise((paused) => ((media.onpause = paused), media.pause()))));
  await sendAll();
  if (!(await ask(`${root}/counts`)) && state === "offline") return tell(words.noLogoutOffline);
  forgetAll();
  form.submit();
}

on("submit", (event) => {
  const { target: form, submitter } = event;
  const question = submitter?.dataset.confirm ?? form.dataset.confirm;
  if (question && !confirm(question)) {
    event.preventDefault();
  } else if (form.getAttribute("action") === `${root}/logout`) {
    event.preventDefault();
    logOut(form);
  } else if ("slow" in form.dataset && !("swap" in form.dataset)) {
    form.ariaBusy = "true";
  }
});

// A button can be swapped or hidden between the halves of a double click. The second would then
// undo the first, or open the row that lay beneath.
let pressed;
addEventListener("click", (event) => {
  if (event.detail < 2) pressed = event.target.closest("button");
  else if (pressed && !pressed.checkVisibility()) {
    event.preventDefault();
    event.stopPropagation();
  }
}, true);

on("change", async ({ target: input }) => {
  if ("all" in input.dataset) {
    for (const box of $$("[name=feed]", input.closest(".card"))) box.checked = input.checked;
  } else if (input.dataset.most) {
    const tooLarge = input.files[0]?.size > Number(input.dataset.most);
    input.setCustomValidity(tooLarge ? words.fileTooLarge : "");
  } else if (input.form?.id === "looks") {
    const body = new URLSearchParams(new FormData(input.form));
    Object.assign(document.documentElement.dataset, { size: body.get("text_size"), theme: body.get("theme") });
    if (!(await ask(input.form.action, { body, keepalive: true }))?.ok) tell(words.notSaved);
    else if (input.name === "language") location.reload();
  }
});

on("click", (event) => {
  if (clickedLink(event)?.id !== "bookmarklet") return;
  event.preventDefault();
  tell(words.dragBookmarklet);
});

addEventListener("pageshow", () => $$("[aria-busy]").forEach((form) => form.removeAttribute("aria-busy")));
