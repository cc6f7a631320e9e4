"""Moves a Limnoria bot in: its networks, channels, feeds, templates and keyword lists."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from urllib.parse import urlsplit

from msgspec import Struct
from sqlalchemy import Connection

from feedhost.actions import rooms
from feedhost.actions.lists import Imported, import_feeds
from feedhost.actions.subscription_settings import set_filter, set_option
from feedhost.chat.kinds import fold_room
from feedhost.config import Config
from feedhost.formats.limnoria import Announcement, LimnoriaBot, Network
from feedhost.model import FeedRef
from feedhost.problems import FeedhostError
from feedhost.room import CONSOLE, CONSOLE_ROOM, Room
from feedhost.store.announcing import subscriptions


class MovedIn(Struct, frozen=True):
    added: int
    new_config: str  # sections for the networks that feedhost.toml lacks
    notes: list[str]  # what could not be carried


def move_in(conn: Connection, config: Config, bot: LimnoriaBot, now: float) -> MovedIn:
    notes = list(bot.notes)
    names, sections = {}, []
    for network in bot.networks:
        name = names[network.name] = _network_name(config, network)
        if name not in config.chat and network.url:
            sections.append(_section(name, network))
            continue
        for channel in network.channels:
            rooms.join(conn, _room(config, name, channel.name), channel.key)

    by_room = defaultdict(list)
    for each in bot.announcements:
        by_room[_room(config, names.get(each.network, each.network), each.channel)].append(each)
    added = 0
    for room, announcements in by_room.items():
        before = subscriptions.feed_ids(conn, room)
        refs = [FeedRef(each.url, each.name) for each in announcements]
        imported = _import(conn, room, refs, now)
        added += imported.added
        notes += map(str, imported.skipped)
        for each in announcements:
            feed_id = imported.feed_ids.get(each.url)
            if feed_id and feed_id not in before:
                notes += _carry_settings(conn, config, room, feed_id, each, now)
    unannounced = _import(conn, CONSOLE_ROOM, bot.unannounced, now)
    notes += map(str, unannounced.skipped)
    return MovedIn(added + unannounced.added, "".join(sections), notes)


def _room(config: Config, network: str, channel: str) -> Room:
    return Room.parse(fold_room(config, str(Room.on(network, channel))))


def _import(conn: Connection, room: Room, refs: Sequence[FeedRef], now: float) -> Imported:
    """Limnoria has a name for each feed, and takes its title from the feed."""
    return import_feeds(conn, room, refs, now, trusted=True, keep_titles=False)


def _network_name(config: Config, network: Network) -> str:
    own = re.sub(r"[^a-z0-9]+", "-", network.name.lower()).strip("-") or "irc"
    own = "irc-console" if own == CONSOLE else own
    host = urlsplit(network.url or "").hostname
    same_server = (
        name for name, chat in config.chat.items() if urlsplit(chat.url).hostname == host
    )
    return own if own in config.chat else next(same_server, own)


def _section(name: str, network: Network) -> str:
    channels = [f"{each.name} {each.key}" if each.key else each.name for each in network.channels]
    values = {"url": network.url, "nick": network.nick, "rooms": channels}
    # JSON's strings and lists are TOML's too.
    lines = (
        f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in values.items() if value
    )
    return "\n".join(["", f"[chat.{name}]", *lines, ""])


def _carry_settings(
    conn: Connection, config: Config, room: Room, feed_id: int, old: Announcement, now: float
) -> list[str]:
    new = next(each for each in subscriptions.of_feeds(conn, [feed_id]) if each.room == room)
    query = [_any_of(old.whitelist), old.blacklist and f"-{_any_of(old.blacklist)}"]
    settings = {
        "template": old.template,
        "notice": old.notice and "on",
        "interval": old.wait and f"{old.wait}s",
        "filter": " ".join(part for part in query if part),
        "name": old.name,
    }
    notes = []
    for key, value in settings.items():
        try:
            if value and key == "filter":
                set_filter(conn, new, value)
            elif value:
                set_option(conn, new, key, value, config, now)
        except FeedhostError as error:
            notes.append(f"{room} {new.name}: its {key} was not carried: {error}")
    return notes


def _any_of(keywords: tuple[str, ...]) -> str:
    """Limnoria matches parts of words, minding case, which only a regular expression does."""
    escaped = (re.sub(r"[!-/:-@[-^`{-~]", r"\\\g<0>", keyword) for keyword in keywords)
    return f"/(?-i){'|'.join(escaped)}/" if keywords else ""
