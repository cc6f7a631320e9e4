// The preview follows what is typed. Without this, a button asks for it.

const SETTLE_MS = 200;
const card = document.querySelector("[data-previewed]");
let timer, asking = false, stale = false;

async function preview() {
  if (asking) return (stale = true); // one at a time, so that the last answer is the newest
  asking = true;
  const form = card.closest("form");
  const body = new URLSearchParams(new FormData(form));
  body.set("do", "preview");
  const place = document.getElementById("preview");
  try {
    const response = await fetch(form.action, { method: "POST", body, headers: { "X-Requested-With": "fetch" } });
    if (!response.ok) throw new Error(response.statusText);
    place.innerHTML = await response.text();
  } catch {
    place.textContent = place.dataset.failed;
  }
  asking = false;
  if (stale) {
    stale = false;
    preview();
  }
}

card?.addEventListener("input", () => {
  clearTimeout(timer);
  timer = setTimeout(preview, SETTLE_MS);
});
