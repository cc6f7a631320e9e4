"""Feeds that note when they are served, and text to fill them with."""

import random
import string
import time
from email.utils import formatdate


class Prose:
    """Made-up words, which begin with every letter alike."""

    def __init__(self, seed):
        self._chance = chance = random.Random(seed)
        lengths = (chance.randint(4, 8) for _ in range(20_000))
        self.words = ["".join(chance.choices(string.ascii_lowercase, k=n)) for n in lengths]

    def text(self, size):
        return " ".join(self._chance.choices(self.words, k=size // 7))


def item(name, number, text="Text."):
    return (
        f"<item><guid isPermaLink='false'>{name}-{number}</guid><title>{name} #{number}.</title>"
        f"<link>https://{name}.example/{number}</link>"
        f"<pubDate>{formatdate(1_700_000_000 + number * 60, usegmt=True)}</pubDate>"
        f"<description>{text}</description></item>"
    )


def document(items):
    """From the oldest item to the newest."""
    listed = "".join(reversed(items))
    return f"<rss version='2.0'><channel><title>News</title>{listed}</channel></rss>".encode()


class Feed:
    """Begins with item 0. `served_at` is when its present document was first sent whole."""

    def __init__(self, web, name):
        self.name = name
        self.visits = self.unchanged = self._version = 0
        self.publish([item(name, 0)])
        self.url = web.handle(f"/{name}", self.answer)

    def publish(self, items):
        self.serve(document(items))

    def serve(self, body):
        self._version += 1
        self._present = body, f'"{self._version}"', []

    @property
    def served_at(self):
        return min(self._present[2], default=None)

    def answer(self, visit):
        body, etag, times = self._present
        self.visits += 1
        if visit.headers["If-None-Match"] == etag:
            self.unchanged += 1
            visit.reply(b"", 304, {"ETag": etag})
        else:
            visit.reply(body, 200, {"ETag": etag, "Content-Type": "application/rss+xml"})
            times.append(time.monotonic())
