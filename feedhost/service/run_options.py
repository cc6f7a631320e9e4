"""`run --join URL --feed URL`: a network, its rooms and their feeds, with no config file."""

import logging
import os
import re
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import unquote, urlsplit

from msgspec import Struct
from msgspec.structs import replace
from twisted.internet.task import deferLater

from feedhost.actions.core import Core
from feedhost.actions.discovery import NoFeedThere, SeveralFeeds
from feedhost.actions.subscribing import AlreadySubscribed, subscribe
from feedhost.chat.kinds import KINDS, scheme_of
from feedhost.config import ChatSettings, Config
from feedhost.config.duration import spell
from feedhost.config.load import checked_chat
from feedhost.net.exchange import FetchError
from feedhost.net.urls import feed_url, host_of, redact
from feedhost.problems import FeedhostError, Problem
from feedhost.room import CONSOLE_ROOM, Room
from feedhost.store.announcing import subscriptions
from feedhost.store.content import holds

log = logging.getLogger(__name__)

MOST_SECONDS_BETWEEN_TRIES = 600
_IRC = ("irc", "ircs")
_MATRIX_SIGILS = {"r": "#", "roomid": "!"}  # in a matrix: URI


class RunOptions(Struct, frozen=True):
    joins: tuple[str, ...] = ()
    feeds: tuple[str, ...] = ()
    nick: str | None = None
    owners: tuple[str, ...] = ()

    def apply(self, config: Config) -> tuple[Config, list[Room]]:
        """The config with the rooms to join, and the rooms that the feeds are for."""
        if (self.nick or self.owners) and not self.joins:
            raise FeedhostError("service.options_need_join")
        for address in self.feeds:
            feed_url(address)
        chats = dict(config.chat)
        joined: list[str] = []
        for address in self.joins:
            url, rooms = _split(address, config)
            name = next((n for n, chat in chats.items() if _server(chat.url) == _server(url)), None)
            name = name or _network_name(url, chats)
            chat = chats.get(name) or ChatSettings(url=url, password=_password(url))
            more = replace(chat, rooms=rooms, nick=self.nick or chat.nick, owners=self.owners)
            more = replace(more, rooms=_checked(name, more).rooms)
            chats[name] = replace(
                more, rooms=chat.rooms + more.rooms, owners=chat.owners + self.owners
            )
            joined += Config(chat={name: more}).rooms()
        configured = list(config.rooms())
        if self.feeds and not joined and len(configured) > 1:
            raise FeedhostError("service.feed_needs_room")
        return replace(config, chat=chats), list(map(Room.parse, joined or configured)) or [
            CONSOLE_ROOM
        ]


async def follow(core: Core, room: Room, address: str) -> None:
    """Subscribe, waiting out a server that is down. A page with no one feed is an error."""
    wait, host = 1.0, host_of(feed_url(address))
    while True:
        try:
            made = await subscribe(core, room, address, trusted=True)
        except AlreadySubscribed:
            return
        except FetchError as error:
            cause = error.problem
            if isinstance(error, SeveralFeeds):
                urls = ", ".join(redact(offer.url) for offer in error.offers)
                cause = Problem("actions.several_feeds_listed", {"urls": urls}, cause)
            if isinstance(error, NoFeedThere):
                # A site's page that led to a feed on an earlier run must not stop this one.
                followed = await core.store.read(subscriptions.in_room, room)
                if host not in {host_of(each.url) for each in followed}:
                    raise FeedhostError(cause) from None
            hold = await core.store.read(holds.current, host, core.now())
            delay = max(wait, hold.until - core.now() if hold else 0)
            log.warning(
                "--feed added nothing to %s: %s; trying again in %s", room, cause, spell(delay)
            )
            await deferLater(core.reactor, delay)
            wait = min(wait * 2, MOST_SECONDS_BETWEEN_TRIES)
        else:
            log.info("%s follows %s as %s", room, made.title or made.shown_url, made.name)
            return


def _checked(name: str, chat: ChatSettings) -> ChatSettings:
    """A mistake names the option that was typed, in place of the config's key."""
    try:
        return checked_chat(name, replace(chat, password_file=None, token_file=None), Path(), KINDS)
    except FeedhostError as error:
        key = str(error.problem.facts.get("key"))
        option = {"nick": "--nick", "owners": "--owner"}.get(key.rpartition(".")[2], "--join")
        cause = error.problem.cause or error.problem
        raise FeedhostError("service.bad_option", cause, option=option) from None


def _password(url: str) -> str | None:
    """Not an option, since every user of a machine can read those."""
    return None if url.startswith("irc") else os.environ.get("FEEDHOST_PASSWORD")


def _split(address: str, config: Config) -> tuple[str, tuple[str, ...]]:
    """The server's URL, and its rooms as the config lists them."""
    scheme, _, rest = address.strip().partition(":")
    scheme = scheme.lower()
    if scheme.isalpha() and rest and scheme not in _IRC and not rest.startswith("//"):
        return _configured(scheme, config), _other_rooms(rest)  # as a room's own link has it
    rest = rest[2:] if rest.startswith("//") else ""
    server, _, rooms = rest.replace("#", "/#", rest.partition("#")[0].count("/") == 0).partition(
        "/"
    )
    if not rooms.strip("#,/") or ("@" in server and scheme in _IRC):
        raise FeedhostError("service.bad_join")
    if scheme not in _IRC:
        return f"{scheme}://{server}", _other_rooms(rooms)
    names, _, key = rooms.partition("?")
    key = unquote(key.removeprefix("key="))
    listed = filter(None, map(str.strip, unquote(names.rstrip("/")).split(",")))
    channels = (name if name[0] in "#&" else f"#{name}" for name in listed)
    return f"{scheme}://{server}", tuple(f"{name} {key}".rstrip() for name in channels)


def _other_rooms(text: str) -> tuple[str, ...]:
    names = map(str.strip, unquote(text.partition("?")[0].rstrip("/")).split(","))
    return tuple(re.sub(r"^(r|roomid)/", lambda m: _MATRIX_SIGILS[m[1]], n) for n in names if n)


def _configured(scheme: str, config: Config) -> str:
    urls = [chat.url for chat in config.chat.values() if scheme_of(chat) == scheme]
    if len(urls) != 1:
        raise FeedhostError("service.join_needs_account", scheme=scheme)
    return urls[0]


def _server(url: str) -> tuple[str, str]:
    parts = urlsplit(url)
    return parts.scheme, parts.netloc.lower().removesuffix(":6697").removesuffix(":6667")


def _network_name(url: str, taken: dict[str, ChatSettings]) -> str:
    """irc.libera.chat is `libera`, as its section in the config would be called."""
    host = urlsplit(url).hostname or ""
    try:
        name = "localhost" if ip_address(host).is_loopback else host.replace(":", "-").strip("-")
    except ValueError:
        name = host.split(".")[-2:][0]
    return name if name not in taken else f"{name}-{len(taken) + 1}"
