"""Rows in which the work is of a size that a publisher decides."""

import json
import time
from contextlib import suppress

import psutil

from benchmarks.stalls.bystander import PATIENCE
from benchmarks.stalls.feeds import Feed, Prose, document, item
from benchmarks.stalls.setting import BUSY, Failed, Setting
from benchmarks.stalls.table import Over, count, figure

# More CPU than a parser takes to start, or to read all of the bystander's documents.
PARSING_SECONDS = 0.5


class HangingFeed(Feed):
    """Answers once."""

    def answer(self, visit):
        return visit.stall() if self.visits else super().answer(visit)


def hanging_feeds(bench):
    """2,000 feeds on one host are imported, and are due every 7 seconds. Twenty answer once.

    Fetches are counted for 21 seconds, from when each of the twenty has been seen to hang.
    """
    fetches = []
    for kind in (Feed, HangingFeed):
        with Setting(bench, interval="7s") as setting:
            feeds = [(Feed if n % 100 else kind)(setting.web, f"feed{n}") for n in range(2000)]
            setting.start()
            setting.import_feeds(feeds)
            with setting.measuring():
                setting.wait(21)
                before = sum(feed.unchanged for feed in feeds)
                setting.wait(21)
                fetches.append(sum(feed.unchanged for feed in feeds) - before)
    usual, hindered = fetches
    if not usual:
        raise Failed("no feed was fetched twice, even with none hanging")
    label = f"the healthy feeds had {{}} of their {usual:,} fetches"
    return setting, [figure(label, 100 * hindered / usual, "%", least=90)]


def hanging_parser(bench):
    """Whichever process takes up one slow document is stopped with SIGSTOP, for good.

    The document is under 2 MB, since a pool may make room for one that it can see is large.
    """
    slow = document([f"<item><title>&lt;b>{n}</title></item>" for n in range(48_000)])
    with Setting(bench) as setting:
        feed = setting.followed_feed("slow")
        setting.start()
        before = {child: _own_cpu(child) for child in setting.processes()[1:]}
        stopped = set()

        def stop_parsers():
            for child in {*setting.processes()[1:]} - stopped:
                with suppress(psutil.Error):
                    if _own_cpu(child) - before.get(child, 0) > PARSING_SECONDS:
                        child.suspend()
                        stopped.add(child)

        with setting.measuring():
            feed.serve(slow)
            setting.need(lambda: stop_parsers() or stopped, "a parser to stop", PATIENCE)
            setting.until(stop_parsers, 5)
        sigterm = setting.stop()
    return setting, [
        figure("{} stopped", len(stopped), ""),
        figure("SIGTERM {}", sigterm, most=5),
    ]


def _own_cpu(process):
    return sum(process.cpu_times()[:2])


def same_text(bench):
    """Up to 150 polls, each with 100 new items whose text is "Comments"."""
    with Setting(bench) as setting:
        feed = Feed(setting.web, "links")
        setting.command("add", feed.url, "--name", feed.name, "--to", f"net/{BUSY}")
        setting.start()
        with setting.measuring():
            cpu, deadline = [setting.cpu()], time.monotonic() + 30
            while len(cpu) <= 150 and time.monotonic() < deadline:
                numbers = range(len(cpu) * 100, len(cpu) * 100 + 100)
                feed.publish([item(feed.name, number, "Comments") for number in numbers])
                if isinstance(took := setting.answer_time("refresh links", "95 more"), Over):
                    raise Failed(f"poll {len(cpu)} took over {took:.0f} s")
                cpu.append(setting.cpu())
    polls = len(cpu) - 1
    some = max(polls // 5, 1)
    early, late = (cpu[some] - cpu[0]) / some, (cpu[-1] - cpu[-1 - some]) / some
    return setting, [
        figure("a poll's CPU {} at first", early),
        figure(f"{{}} by poll {polls}", late, most=early * 1.3),
    ]


def large_feeds(bench):
    """Thirty feeds of 11 MB, each on a host of its own, are due together."""
    prose = Prose(bench.seed)
    body = document([item("large", number, prose.text(10_800)) for number in range(1000)])
    with Setting(bench, interval="3s") as setting:
        numbers = range(1, round(30 * bench.scale) + 1)
        feeds = [Feed(setting.host(f"127.0.1.{n}"), f"large{n}") for n in numbers]
        for feed in feeds:
            feed.serve(body)
        setting.start()
        with setting.measuring():
            setting.import_feeds(feeds)
            # A conditional request shows that the last answer was stored.
            took = setting.until(lambda: all(feed.unchanged for feed in feeds), 90)
        listed = setting.command("feeds", "--json", "--room", f"net/{BUSY}").splitlines()
    whole = sum(json.loads(line)["items"] == 1000 for line in listed)
    return setting, [
        count("{} feeds stored whole", whole, len(feeds)),
        figure("all fetched again after {}", took),
    ]
