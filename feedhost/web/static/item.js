// The controls inside an item, without leaving the page. They also work without this.

document.addEventListener("click", (event) => {
  const control = event.target.closest("a.play");
  if (!control || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  const frame = Object.assign(document.createElement("iframe"), {
    className: "play",
    src: control.href,
    title: control.textContent.trim(),
    allow: "autoplay *; fullscreen *; encrypted-media *; picture-in-picture *",
  });
  control.replaceWith(frame);
  frame.dispatchEvent(new Event("play")); // so that player.js stops what else is playing
});
