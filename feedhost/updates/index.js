// A site that was not told its address learns it here.
const hint = document.getElementById("url-hint");
if (hint && location.protocol.startsWith("http")) {
  const url = location.origin + location.pathname.replace(/[^/]*$/, "");
  const quoted = /^[\w@%+=:,./-]+$/.test(url) ? url : `'${url.replaceAll("'", "%27")}'`;
  const command = document.querySelector(".trust code");
  command.textContent = command.textContent.replace("URL", () => quoted);
  hint.remove();
}
