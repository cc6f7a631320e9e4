"""From publication to room for polled feeds, simulated on the dates of real feeds.

python -m benchmarks.delays [SEED]
"""

import gzip
import json
import math
import random
import sys
from bisect import bisect_right
from statistics import fmean
from typing import NamedTuple

from msgspec.structs import replace

from benchmarks.report import amount
from feedhost.config.duration import DAY
from feedhost.config.settings import FetchSettings
from feedhost.formats.feed import parse_feed
from feedhost.polling import schedule
from feedhost.store.content.feeds import Feed
from tests.servers.process import SHARED

CORPUS = SHARED / "corpus/real"
SPAN = 180 * DAY
FEWEST_DATES = 5
HEADERS = 700  # bytes in a request and its response, besides the body


class History(NamedTuple):
    dates: list[int]
    size: int  # gzipped
    ttl: int | None


class Result(NamedTuple):
    delays: list[float]
    requests: float  # a day
    bytes: float  # a day


class Ours:
    """A feed that a room hears live, under the real scheduler."""

    def __init__(self, history, validators, chance):
        self._etag = "etag" if validators else None
        self._interval = FetchSettings().interval
        self._feed = Feed(chance.randrange(1, 10**6), "", "", ttl=history.ttl, live=True)

    def is_conditional(self, now):
        return bool(self._feed.etag) and schedule.is_conditional(self._feed, now)

    def next_fetch(self, now, conditional, news):
        feed = replace(self._feed, primed=True, news_at=now) if news else self._feed
        unmodified = conditional and not news
        attempt = schedule.Attempt(unmodified=unmodified, etag=self._etag)
        self._feed = schedule.advance(feed, attempt, now, self._interval)
        return self._feed.due_at


class Limnoria:
    """Its RSS plugin, in a silent channel.

    Whenever the bot hears anything, which is at least the answer to its own PING, it fetches the
    feeds whose last body is older than `waitPeriod`. A 304 does not start that period again.
    """

    WAIT_PERIOD, PING_INTERVAL = 1800, 120

    def __init__(self, history, validators, chance):
        self._validators = validators

    def is_conditional(self, now):
        return self._validators

    def next_fetch(self, now, conditional, news):
        if conditional and not news:
            return now + self.PING_INTERVAL
        return now + self.WAIT_PERIOD + self.PING_INTERVAL / 2


class DocumentedLimnoria(Limnoria):
    def next_fetch(self, now, conditional, news):
        return now + self.WAIT_PERIOD


def histories():
    """Each feed's last half year, if it has enough dates with a time of day."""
    found = {}
    for line in (CORPUS / "expected.jsonl").read_text().splitlines():
        about = json.loads(line)
        body = (CORPUS / about["file"]).read_bytes()
        document = parse_feed(body, about.get("url"), about.get("content_type"))
        dates = sorted({each.date for each in document.entries if each.date and not each.date_only})
        dates = [date for date in dates if date > dates[-1] - SPAN]
        if len(dates) >= FEWEST_DATES and dates[-1] - dates[0] > DAY / 24:
            found[tuple(dates)] = History(dates, len(gzip.compress(body, 6)), document.ttl)
    return list(found.values())


def follow(history, kind, validators, chance):
    """From the first date until the last item is fetched, repeated to cover a week."""
    delays, requests, sent, days = [], 0, 0, 0
    dates = history.dates
    for _ in range(math.ceil(7 * DAY / (dates[-1] - dates[0]))):
        poller = kind(history, validators, chance)
        start = now = dates[0] + chance.uniform(0, 1800)
        seen = bisect_right(dates, now)
        now = poller.next_fetch(now, False, True)
        while seen < len(dates):
            listed, conditional = bisect_right(dates, now), poller.is_conditional(now)
            news = listed > seen
            delays += [now - date for date in dates[seen:listed]]
            requests += 1
            sent += HEADERS + (0 if conditional and not news else history.size)
            seen, last, now = listed, now, poller.next_fetch(now, conditional, news)
        days += (last - start) / DAY
    return Result(delays, requests / days, sent / days)


def row(feeds, kind, validators, seed):
    """Each feed counts alike, however much it publishes."""
    chance = random.Random(seed)
    results = [follow(history, kind, validators, chance) for history in feeds]
    return (
        amount(fmean(fmean(each.delays) for each in results) / 60, "min"),
        f"{fmean(each.requests for each in results):.0f}",
        amount(fmean(each.bytes for each in results) / 1000, "kB"),
    )


def main(seed):
    if not CORPUS.is_dir():
        sys.exit(f"The feeds are not at {CORPUS}.")
    feeds = histories()
    items, size = sum(len(each.dates) for each in feeds), fmean(each.size for each in feeds)
    print(f"Seed {seed}: {len(feeds)} feeds, {items:,} dates, {size / 1000:.0f} kB a body\n")
    print("| The server | Program | Mean delay | Requests a day | Bytes a day |")
    print("| --- | --- | --- | --- | --- |")
    for server, validators, name, kind in [
        ("Answers 304", True, "feedhost", Ours),
        ("", True, "Limnoria as documented", DocumentedLimnoria),
        ("", True, "Limnoria as it runs", Limnoria),
        ("Always sends the body", False, "feedhost", Ours),
        ("", False, "Limnoria", Limnoria),
    ]:
        cells = server, name, *row(feeds, kind, validators, seed)
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1)
