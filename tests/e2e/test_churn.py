"""Thousands of feeds that keep publishing, a tenth of them badly, through the real daemon."""

import asyncio
import gzip
import os
import random
import statistics
import threading
import time
from collections import Counter
from contextlib import suppress
from email.utils import formatdate

import psutil

from tests.e2e.harness import PROGRAM, Daemon
from tests.servers.process import free_port, require, wait_for

OPEN_FILES = 1024
LISTED = 10  # items in a feed
FEEDS_PER_HOST = 20
POSTS_PER_SECOND = 8  # all for one room, which is many times what a chat network allows
TICK = 0.25
BOMB = gzip.compress(bytes(40 << 20))


def response(body=b"", status=200, length=None, **headers):
    headers["Content_Length"] = len(body) if length is None else length
    lines = "".join(f"{name.replace('_', '-')}: {value}\r\n" for name, value in headers.items())
    return f"HTTP/1.1 {status} X\r\n{lines}\r\n".encode() + body


# What is sent in place of the document, before hanging up.
FAULTS = {
    "error": lambda body: response(status=500),
    "missing": lambda body: response(status=404),
    "busy": lambda body: response(status=429, Retry_After=1),
    "login page": lambda body: response(b"<html><body>Please log in</body></html>"),
    "empty": lambda body: response(),
    "cut connection": lambda body: response(body[: len(body) // 2], length=len(body)),
    "cut document": lambda body: response(body[: len(body) // 3]),
    "broken gzip": lambda body: response(gzip.compress(body)[:-20], Content_Encoding="gzip"),
    "redirect loop": lambda body: response(status=302, Location="/loop"),
    "no HTTP": lambda body: b"\x16\x03 hello\r\n\r\n",
    "no answer": lambda body: b"",
    "bomb": lambda body: response(BOMB, Content_Encoding="gzip"),
    "stall": None,
}
ODDS = [0.05 if name == "bomb" else 0.3 if name == "stall" else 1 for name in FAULTS]


class Farm:
    """Feed N is at /N, on one of many loopback addresses. Every tenth misbehaves when `unruly`."""

    def __init__(self, count):
        self.hosts = [f"127.0.{1 + n // 250}.{1 + n % 250}" for n in range(count // FEEDS_PER_HOST)]
        self.port = free_port()
        self.posts = [LISTED] * count
        self.unruly = False
        self.answers = Counter()
        self._random = random.Random(1)

    def __enter__(self):
        listening = threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve(listening)))
        self._thread.start()
        assert listening.wait(30)
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join()

    def urls(self):
        hosts = self.hosts
        return [
            f"http://{hosts[n // FEEDS_PER_HOST]}:{self.port}/{n}" for n in range(len(self.posts))
        ]

    async def _serve(self, listening):
        self._loop, self._closing = asyncio.get_running_loop(), asyncio.Event()
        server = await asyncio.start_server(self._visit, self.hosts, self.port)
        listening.set()
        await self._closing.wait()
        server.close()

    async def _visit(self, reader, writer):
        with suppress(OSError, EOFError, asyncio.CancelledError):
            while await self._answer(await reader.readuntil(b"\r\n\r\n"), reader, writer):
                await writer.drain()
        writer.close()

    async def _answer(self, request, reader, writer):
        """Returns whether the connection stays open."""
        path = request.split()[1]
        if path == b"/loop":
            writer.write(FAULTS["redirect loop"](b""))
            return True
        feed = int(path[1:])
        posts = self.posts[feed]
        if self.unruly and feed % 10 == 0 and self._random.random() < 0.7:
            (fault,) = self._random.choices(list(FAULTS), ODDS)
            self.answers[fault] += 1
            if FAULTS[fault]:
                writer.write(FAULTS[fault](document(feed, posts)))
            while fault == "stall" and self.unruly and not reader.at_eof():
                await asyncio.sleep(TICK)
            return False
        unchanged = f'"{posts}"'.encode() in request
        self.answers["unchanged" if unchanged else "whole"] += 1
        body = b"" if unchanged else document(feed, posts)
        writer.write(response(body, 304 if unchanged else 200, ETag=f'"{posts}"'))
        return True


def document(feed, posts):
    items = "".join(
        f"<item><guid>{feed}-{n}</guid><title>Post {n} of feed {feed}</title>"
        f"<link>https://farm.example/{feed}/{n}</link>"
        f"<pubDate>{formatdate(1_790_000_000 + n * 60, usegmt=True)}</pubDate>"
        f"<description>{f'Words about w{feed}x{n} and more. ' * 20}</description></item>"
        for n in range(posts, posts - LISTED, -1)
    )
    return f"<rss><channel><title>Feed {feed}</title>{items}</channel></rss>".encode()


def churn(farm, daemon, seconds):
    """Publish steadily. Returns the new ids, and samples of megabytes and open descriptors."""
    process, chance = psutil.Process(daemon.process.pid), random.Random(2)
    published, samples = [], []
    unsaid, heard = Counter(), 0
    start = time.monotonic()
    while (elapsed := time.monotonic() - start) < seconds:
        for line in daemon.lines[heard:]:
            unsaid[line.partition("-")[0]] -= 1
            heard += 1
        for feed in chance.sample(range(len(farm.posts)), int(POSTS_PER_SECOND * TICK)):
            # An item that left its feed before any fetch succeeded would be nobody's fault.
            if unsaid[str(feed)] < LISTED - 2:
                unsaid[str(feed)] += 1
                farm.posts[feed] += 1
                published.append(f"{feed}-{farm.posts[feed]}")
        parser = 0
        for child in process.children():
            with suppress(psutil.Error):
                parser = max(parser, child.memory_info().rss)
        samples.append((process.memory_info().rss >> 20, parser >> 20, process.num_fds()))
        time.sleep(TICK - elapsed % TICK)
    return published, samples


def test_churn_soak(fh, soak, tmp_path):
    minutes = float(os.environ.get("FEEDHOST_CHURN_MINUTES", 20))
    count, interval, seconds = (5000, "15s", minutes * 60) if soak else (200, "1s", 6)
    fh.configure(fetch={"interval": interval}, announce={"template": "$id", "burst": 0})
    with Farm(count) as farm:
        (tmp_path / "urls").write_text("\n".join(farm.urls()))
        fh("import", tmp_path / "urls")
        limited = [require("prlimit"), f"--nofile={OPEN_FILES}", PROGRAM, "run"]
        fh.daemons.append(daemon := Daemon(limited, fh.environment))
        daemon.wait_for_log("is running on")
        fh("refresh", "--all")

        farm.unruly = True
        published, samples = churn(farm, daemon, seconds)
        said_meanwhile = len(daemon.lines)
        farm.unruly = False

        def recovered():
            fh("refresh", "--all")
            return not any(feed["error"] for feed in fh.json("feeds"))

        wait_for(recovered, "every feed to work again", timeout=170)
        wait_for(lambda: len(daemon.lines) >= len(published), "every item to be announced")
        fh.wait_until_all_is_said()
        assert daemon.stop() == 0

    # The first quarter is for caches to fill. A leak lifts the floor; a bomb only makes a peak.
    quarter = len(samples) // 4
    early = [
        statistics.median_low(each) for each in zip(*samples[quarter : -2 * quarter], strict=True)
    ]
    late = [min(each) for each in zip(*samples[-quarter:], strict=True)]
    most_open = max(descriptors for *_, descriptors in samples)
    print(f"\n{len(published)} items, {said_meanwhile} said meanwhile; {dict(farm.answers)}")
    print(f"daemon MB, parser MB, descriptors: {samples[:: len(samples) // 20]}")
    print(f"early {early}, late {late}; at most {most_open} descriptors")

    assert sorted(daemon.lines) == sorted(published)
    assert sum(feed["items"] for feed in fh.json("feeds")) == sum(farm.posts)
    assert said_meanwhile > len(published) * (0.7 if soak else 0.1)
    assert len(farm.answers.keys() & FAULTS) >= (len(FAULTS) if soak else 5)
    assert not [line for line in daemon.log if "error:" in line or "open files" in line]
    assert most_open < OPEN_FILES / 2
    assert late[0] < early[0] + 15 and late[1] < early[1] + 15 and late[2] < early[2] + 50
