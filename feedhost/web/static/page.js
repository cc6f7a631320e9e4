// What every script needs: finding elements, events between scripts, and the notice.
//
// Events on `document`:
//   leaving    an element is about to be taken out of the page
//   shown      an element has been put in, or the page has loaded
//   listed     the list has other rows, or is another list
//   marked     an item has been marked
//   flag-lost  feedhost no longer has an item that was flagged
//   connected  feedhost answers again

export const $ = (selector, within = document) => within.querySelector(selector);
export const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];
export const root = document.documentElement.dataset.root;
export const user = $("meta[name=user]").content;

// Numbers and dates are in the page's language, as the browser's region writes it.
export const language = document.documentElement.lang;
const locales = [...navigator.languages.filter((each) => each.startsWith(`${language}-`)), language];
const plurals = new Intl.PluralRules(locales);

/** From web/script_words.py. */
export const words = JSON.parse($("meta[name=words]").content);

/** `forms` pairs each wording with some numbers that take it. */
export function counted(forms, count) {
  const isAlike = (number) => plurals.select(number) === plurals.select(count);
  const [text] = forms.find(([, numbers]) => numbers.some(isAlike)) ?? forms.at(-1);
  return text.replace("{count}", count.toLocaleString(locales));
}

export const on = (name, listener, options) => document.addEventListener(name, listener, options);
export const emit = (name, target = document) => target.dispatchEvent(new Event(name, { bubbles: true }));
export const parse = (html) => new DOMParser().parseFromString(html, "text/html");

export function remove(element) {
  if (!element) return;
  emit("leaving", element);
  element.remove();
}

/** The link of a plain click that nothing has dealt with. */
export function clickedLink(event) {
  const modified = event.ctrlKey || event.metaKey || event.shiftKey || event.altKey;
  return modified || event.defaultPrevented ? null : event.target.closest("a[href]");
}

export function tell(...content) {
  const toast = $(".toast");
  toast.replaceChildren(...content);
  toast.getAnimations().forEach((animation) => (animation.currentTime = 0));
}

/** A notice with a button. */
export function offer(text, label, action) {
  const button = Object.assign(document.createElement("button"), { textContent: label });
  button.addEventListener("click", () => {
    tell();
    action();
  });
  tell(text, button);
  return button;
}

on("shown", ({ target }) => {
  for (const time of $$("time[data-local]", target)) {
    time.textContent = new Date(time.dateTime).toLocaleString(locales, { dateStyle: "medium", timeStyle: "short" });
  }
});
