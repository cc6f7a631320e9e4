"""From a hub's push, or a plugin's webhook, to the line in a channel on a real IRC server."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.chat import channel
from benchmarks.measure import percentile, timed
from benchmarks.programs import Ours
from benchmarks.report import alone
from tests.e2e.test_websub import HubBlog, reachable
from tests.servers.hub import Hub, call
from tests.servers.web import WebServer
from tests.updates.publishing import write_plugin

SAMPLES, BURST, SENDERS = 100, 200, 10
QUIET_SECONDS = 8  # longer than an idle parsing process or connection lives
WEBHOOK = """
from feedhost.sdk import Item

@plugin.web("/hook", methods=["POST"])
def hook(request):
    plugin.emit("events", [Item(id=request.body.decode(), title=request.body.decode())])
"""


def pushes(bench):
    ours = Ours(bench.scratch, [])
    with channel(ours) as (room, ears), WebServer() as web:
        hub = Hub(web)
        blog, address = HubBlog(web, hub.url), reachable(ours.fh)
        ours.fh("plugin", "install", write_plugin(bench.scratch / "ci", 1, WEBHOOK, name="ci"))
        for feed in (blog.url, "plugin:ci/events"):
            ours.fh("add", feed, "--to", room.full_name)
        room.start()
        hub.request(0)
        hook = f"http://{address}/plugin/ci/hook"
        _measure("A WebSub push", ears, blog.part, hub.push, most=0.1)
        _measure("A webhook", ears, str.encode, lambda body: call(hook, body), most=0.05)


def _measure(what, ears, make, send, most):
    def delay(number):
        body = make(title := f"{what} {number}.")
        time.sleep(0.05)  # so that the last line has been confirmed
        started = time.perf_counter()
        send(body)
        return ears.when(title) - started

    delays = [delay(number) for number in range(SAMPLES)]
    alone(f"{what} to its line, median", statistics.median(delays))
    alone("The same, p95", percentile(delays, 0.95), most=most)
    time.sleep(QUIET_SECONDS)
    alone("The same, after a quiet spell", delay(SAMPLES), most=most)
    bodies = [make(f"{what} in a burst, {number}.") for number in range(BURST)]
    with ThreadPoolExecutor(SENDERS) as senders:
        seconds = timed(lambda: list(senders.map(send, bodies)))
    alone(f"The same, stored from {SENDERS} senders at once", BURST / seconds, "a second")
    for _ in bodies:
        ears.when("in a burst")
