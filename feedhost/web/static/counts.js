// The numbers in the sidebar and above the list.

import { $, $$ } from "./page.js";

const valueOf = (count) => Number(count.textContent);

function put(count, value) {
  const text = String(Math.max(value, 0) || (count.matches(".count") ? "" : 0));
  if (count.textContent !== text) count.textContent = text;
}

function sumFolders(folders) {
  for (const folder of folders) {
    put($("[data-count=folder]", folder), $$("li .count", folder).reduce((sum, count) => sum + valueOf(count), 0));
  }
}

export function addToCounts(keys, by) {
  const counts = keys.flatMap((key) => $$(`[data-count="${key}"]`));
  for (const count of counts) put(count, valueOf(count) + by);
  sumFolders(counts.map((count) => count.closest(".folder")).filter(Boolean));
}

export function setCounts(values) {
  for (const count of $$("[data-count]:not([data-count=folder])")) put(count, values[count.dataset.count] ?? 0);
  sumFolders($$(".folder"));
}
