"""An item is seen only by those who could have fetched it, and its feed's secrets by nobody."""

import base64
import random
from contextlib import suppress

import pytest
from pytest_twisted import ensureDeferred
from twisted.internet import reactor

from feedhost.actions import lists, merging, mixing
from feedhost.actions.subscribing import subscribe
from feedhost.config import Config, FetchSettings
from feedhost.config.home import Home
from feedhost.model import FeedRef
from feedhost.problems import FeedhostError
from feedhost.room import Room
from feedhost.service.wiring import open_core
from feedhost.store.announcing import subscriptions
from feedhost.store.content import items
from feedhost.store.readers.mixes import Mix
from tests.servers.web import WebServer

ROOMS = (Room.parse("~ann"), Room.parse("~bob"), Room.parse("net/#one"), Room.parse("net/#two"))
SECRETS = {"token": "Tq7xW2pL9vKd", "password": "opensesame", "path": "k3Zq9xW7pL2mV8tR"}


class Publisher:
    """Each document's items name it, and repeat its secret."""

    def __init__(self, web):
        self.urls = {
            "free": web.url("/free.xml"),
            "other": web.url("/other.xml"),
            "token": web.url(f"/token.xml?token={SECRETS['token']}"),
            "password": web.url("/password.xml").replace("//", f"//me:{SECRETS['password']}@"),
            "path": web.url(f"/{SECRETS['path']}/path.xml"),
        }
        self.redirects, self.ever, self.issue = {}, set(), 0
        web.fallback = self.answer

    def answer(self, visit):
        name = visit.path.partition(".")[0].rpartition("/")[2]
        basic = base64.b64encode(f"me:{SECRETS['password']}".encode()).decode()
        if name == "password" and visit.headers["Authorization"] != f"Basic {basic}":
            return "", 401
        if name in self.redirects:
            target, status = self.redirects[name]
            return visit.redirect(self.urls[target], status)
        secret = SECRETS.get(name, "none")
        return (
            f"<rss><channel><title>{name} {secret}</title><item><title>{name} {self.issue}</title>"
            f"<link>https://news.example/{name}/{self.issue}?k={secret}</link>"
            f"<description>{name} {self.issue} for {secret}</description></item></channel></rss>"
        )

    def redirect(self, name, target, status):
        self.redirects[name] = target, status
        self.ever.add((name, target))

    def reachable(self, names):
        onward = names | {target for name, target in self.ever if name in names}
        return names if onward == names else self.reachable(onward)


def seen_in(conn, room):
    found = items.latest(conn, subscriptions.feed_ids(conn, room), 1000)
    return {item.entry.title.split()[0] for item in found}


def published(conn, now):
    names = {each.feed_id: each.name for each in subscriptions.in_room(conn, None)}
    return names and merging.merge(conn, mixing.save(conn, Mix("all", "", cap=500), names, now))


@pytest.mark.parametrize("seed", range(6))
@ensureDeferred
async def test_no_sequence_of_moves_leaks_an_item_or_a_secret(tmp_path, seed):
    chance = random.Random(seed)
    config = Config(fetch=FetchSettings(allow_private=("127.0.0.1/32",)))
    typed = {room: set() for room in ROOMS}
    with WebServer() as web:
        publisher = Publisher(web)
        async with open_core(reactor, Home(tmp_path), config, daemon=False) as core:
            write = core.store.write
            for _ in range(40):
                room, (name, target) = chance.choice(ROOMS), chance.sample([*publisher.urls], 2)
                url = publisher.urls[name]
                match chance.choice(["add", "import", "leave", "move", "move", "stay", "poll"]):
                    case "add":
                        typed[room].add(name)
                        with suppress(FeedhostError):
                            await subscribe(core, room, url, trusted=False)
                    case "import":
                        typed[room].add(name)
                        await write(lists.import_feeds, room, [FeedRef(url)], 0, trusted=False)
                    case "leave":
                        followed = await core.store.read(subscriptions.in_room, room)
                        await write(lists.unsubscribe, followed[:1], core.now())
                    case "move":
                        publisher.redirects.pop(target, None)
                        publisher.redirect(name, target, chance.choice([301, 301, 308, 302]))
                    case "stay":
                        publisher.redirects.clear()
                    case "poll":
                        for _ in range(3):
                            publisher.issue += 1
                            await core.poller.refresh()
                for each in ROOMS:
                    assert await core.store.read(seen_in, each) <= publisher.reachable(typed[each])
                public = repr(await write(published, core.now()))
                assert not [secret for secret in SECRETS.values() if secret in public]
            assert "news.example" in public
