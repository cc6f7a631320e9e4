// The offline notice gives way to the page that was wanted, as soon as feedhost answers.

const EVERY_MS = 5000;
const root = document.documentElement.dataset.root;

async function check() {
  const answer = !document.hidden && (await fetch(`${root}/offline`).catch(() => null));
  if (answer?.ok && location.pathname !== `${root}/offline`) location.reload();
}

setInterval(check, EVERY_MS);
addEventListener("online", check);
