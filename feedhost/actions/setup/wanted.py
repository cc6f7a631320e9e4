"""Who is to follow what, by a setup file alone."""

from functools import cache
from typing import NamedTuple

from feedhost.actions import known_rooms
from feedhost.actions.naming import checked_name
from feedhost.actions.rooms import checked_room
from feedhost.actions.setup.difference import Given, given_in
from feedhost.actions.setup.reading import SetupFile, Table
from feedhost.config import Config
from feedhost.formats.toml_text import KeyPath
from feedhost.problems import FeedhostError, Problem
from feedhost.room import MIX_SCHEME, Room
from feedhost.sdk.settings import nearest

_OF_THE_FEED = ("url", "headers", "rooms", "in")
IN_MIXES = ("name", "private")


class Follower(NamedTuple):
    room: Room
    name: str
    given: dict[str, Given]
    path: KeyPath  # where the file says that it follows the feed


class WantedFeed(NamedTuple):
    key: str
    table: Table
    followers: list[Follower]  # rooms, and then mixes

    def is_trusted(self, follower: Follower) -> bool:
        """A mix has the feed that the rooms have."""
        if not follower.room.is_spoken_to:
            rooms = [each for each in self.followers if each.room.is_spoken_to]
            return any(map(self.is_trusted, rooms)) if rooms else self.table.get("trusted", True)
        return "trusted" not in follower.given or bool(follower.given["trusted"].value)


class Wanted(NamedTuple):
    rooms: dict[Room, str | None]  # each with the key of its table, if it has one
    feeds: list[WantedFeed]
    first_named: dict[Room, KeyPath]


def read(file: SetupFile, config: Config, networks: set[str], stored: set[Room]) -> Wanted:
    wanted = Wanted({}, [], {})
    by_spelling = {str(room): room for room in stored}

    @cache
    def room_called(text: str) -> Room:
        if room := by_spelling.get(text):
            return room
        known_rooms.check_network(room := checked_room(config, text), networks)
        return room

    def named(text: str, path: KeyPath) -> Room:
        wanted.rooms.setdefault(room := room_called(text), None)
        wanted.first_named.setdefault(room, path)
        return room

    for text in file.rooms:
        with file.at("rooms", text):
            if wanted.rooms[room := named(text, ("rooms", text))] is not None:
                raise FeedhostError("setup.twice")
            wanted.rooms[room] = text
    places: dict[str, dict[Room, KeyPath]] = {key: {} for key in file.feeds}
    for key, table in file.feeds.items():
        for at, text in enumerate(table.get("rooms", ())):
            with file.at(*(path := ("feeds", key, "rooms", at))):
                places[key][named(text, path)] = path
    for name, table in file.mixes.items():
        for at, key in enumerate(table.get("feeds", ())):
            if key in places:
                places[key][Room.of_mix(name.lower())] = ("mixes", name, "feeds", at)
            else:
                problem = Problem(
                    "setup.no_such_feed", {"nearest": nearest(key, list(places) or ["NAME"])}
                )
                file.note(("mixes", name, "feeds", at), problem)
    for key, table in file.feeds.items():
        own = {}
        for text, settings in table.get("in", {}).items():
            with file.at("feeds", key, "in", text):
                mix = text.lower().partition(MIX_SCHEME)[2] if text.startswith(MIX_SCHEME) else ""
                room = Room.of_mix(mix) if mix else room_called(text)
                if room not in places[key]:
                    raise FeedhostError("setup.not_followed_there")
                if room in own:
                    raise FeedhostError("setup.twice")
                own[room] = given_in(settings, "feeds", key, "in", text)
        with file.at("feeds", key):
            wanted.feeds.append(_feed(file, key, places[key], own))
    return wanted


def _feed(
    file: SetupFile, key: str, places: dict[Room, KeyPath], own: dict[Room, dict[str, Given]]
) -> WantedFeed:
    table, feed = file.feeds[key], WantedFeed(key, file.feeds[key], [])
    if "url" not in table:
        raise FeedhostError("setup.needs", key="url")
    if not places and "rooms" not in table:
        raise FeedhostError("setup.needs_rooms")
    common = given_in({k: v for k, v in table.items() if k not in _OF_THE_FEED}, "feeds", key)
    unused = [] if "rooms" in table else [k for k in common if k not in (*IN_MIXES, "trusted")]
    for name in unused:
        file.note(common[name].path, Problem("setup.not_in_mixes"))
    for room, path in places.items():
        given = common | own[room] if room in own else common
        if not room.is_spoken_to:
            for name in own.get(room, {}).keys() - IN_MIXES:
                file.note(given[name].path, Problem("setup.not_in_mixes"))
            given = {name: given[name] for name in IN_MIXES if name in given}
        name, where = given.get("name", (key, ("feeds", key)))
        with file.at(*where):
            feed.followers.append(Follower(room, checked_name(name), given, path))
    return feed
