"""`j` in Chromium, from the key to the painted item, with 100 ms to the server and back."""

import statistics
from contextlib import closing

from benchmarks.measure import percentile
from benchmarks.pages import OurSite
from benchmarks.report import alone, versus
from benchmarks.visitor import PASSWORD
from tests.servers.browser import SCREENS, chromium

LATENCY_MS = 100
PRESSES = 60  # past the end of our first page
READING_MS = 300  # between a painted item and the next press

# The time of the press is stored, since the next item may be another document. An item is painted
# once the frame in which its heading changed is over.
_STOPWATCH = """
  const heading = () => document.querySelector(".opened h2, .entry-header h1");
  let shown = null;
  addEventListener("keydown", (event) => {
    sessionStorage.pressed = performance.timeOrigin + event.timeStamp;
    window.took = null;
  }, true);
  new MutationObserver(() => {
    if (!heading() || heading() === shown) return;
    shown = heading();
    const stop = () => performance.timeOrigin + performance.now() - sessionStorage.pressed;
    requestAnimationFrame(() => setTimeout(() => (window.took = stop())));
  }).observe(document, { childList: true, subtree: true });"""


def keys(bench):
    peer = bench.miniflux
    peer.settle()
    with closing(OurSite(bench)) as site, chromium() as browser:
        ours = _times(browser, f"http://127.0.0.1:{site.port}/login", "admin", PASSWORD)
        theirs = _times(browser, peer.server.url, peer.account.name, peer.account.password)
    work = f"`j` to the painted item, with {LATENCY_MS} ms of latency, median"
    versus(work, statistics.median(ours), "Miniflux", statistics.median(theirs), times=3)
    alone("The same, p95", percentile(ours, 0.95), most=LATENCY_MS / 1000)


def _times(browser, login_page, name, password):
    # A service worker's requests would not be delayed.
    with browser.new_context(service_workers="block", **SCREENS["desk"]) as context:
        page = context.new_page()
        page.add_init_script(_STOPWATCH)
        page.goto(login_page)
        page.fill("[name=name], [name=username]", name)
        page.fill("[name=password]", password)
        page.keyboard.press("Enter")
        page.locator(".items .item a").first.click()
        page.wait_for_selector(".opened h2, .entry-header h1")
        network = context.new_cdp_session(page)
        network.send("Network.enable")
        unlimited = {"offline": False, "downloadThroughput": -1, "uploadThroughput": -1}
        network.send("Network.emulateNetworkConditions", unlimited | {"latency": LATENCY_MS})
        return [_press(page) for _ in range(PRESSES)]


def _press(page):
    page.wait_for_load_state()
    page.wait_for_timeout(READING_MS)
    page.keyboard.press("j")
    return page.wait_for_function("() => window.took", polling=50).json_value() / 1000
