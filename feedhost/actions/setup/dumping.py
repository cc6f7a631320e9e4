"""Writes the setup as TOML, in an order that depends on nothing but the setup itself."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple

from sqlalchemy import Connection

from feedhost.actions.setup import plugin_tables, settings
from feedhost.actions.setup.hiding import Hider, key_place, url_place
from feedhost.actions.setup.settings import Settings
from feedhost.config import Config
from feedhost.formats.toml_text import spell, spell_key, spell_pair
from feedhost.net.urls import is_plugin_feed
from feedhost.room import MIX_SCHEME, Room, RoomKind
from feedhost.store.announcing import setup_rows
from feedhost.store.announcing.setup_rows import Columns, Followed
from feedhost.store.readers import mixes

_HEADING = "# feedhost's setup. `feedhost apply FILE` makes a home match it.\n"


class Dump(NamedTuple):
    text: str
    variables: dict[str, str]  # the secrets that it refers to


def dump(conn: Connection, config: Config, now: float) -> Dump:
    hider, followed = Hider(setup_rows.references(conn)), setup_rows.followed(conn)
    feeds, known = _by_table(followed), settings.of_subscriptions(now)
    inherited = marked_by_those_who_left(followed)
    tables = [
        *_rooms(conn, config, {each.room for each in followed}, hider, now),
        *(t for key, same in feeds.items() for t in _feed(key, same, known, inherited, hider)),
        *_mixes(conn, feeds),
        *(_table(*each) for each in plugin_tables.tables(conn, config, hider)),
    ]
    return Dump("\n".join([_HEADING, *tables]), hider.variables)


def marked_by_those_who_left(followed: Sequence[Followed]) -> set[int]:
    """Feeds that are private by nobody's present setting. In the file, all their rooms say so."""
    private = {f.feed.id for f in followed if f.feed.private and not is_plugin_feed(f.feed.url)}
    return private - {each.feed.id for each in followed if each.columns["private"]}


def spell_room(room: Room) -> str:
    return MIX_SCHEME + room.name if room.kind is RoomKind.MIX else str(room)


def spell_watch(watch: Columns) -> str | Columns:
    options = {key: watch[key] for key in ("mention", "urgent") if watch[key]}
    return {"query": watch["query"], **options} if options else str(watch["query"])


def _table(path: Sequence[str], pairs: Mapping[str, Any]) -> str:
    return "\n".join([f"[{spell_key(*path)}]", *(spell_pair(*each) for each in pairs.items()), ""])


def _rooms(
    conn: Connection, config: Config, following: set[Room], hider: Hider, now: float
) -> Iterator[str]:
    known = settings.of_rooms(now)
    stored, watches = setup_rows.room_columns(conn), setup_rows.all_watches(conn)
    default = settings.defaults(known)
    usual = settings.shown(known, default)
    present = {*following, *map(Room.parse, config.rooms())}
    for room in sorted(each for each in {*present, *stored, *watches} if each.is_spoken_to):
        columns = stored.get(room, default)
        pairs = {k: v for k, v in settings.shown(known, columns).items() if v != usual[k]}
        if key := columns.get("key"):
            pairs["key"] = hider.text(key_place(room), key, True, "room", str(room), "key")
        if room in watches:
            pairs["watches"] = list(map(spell_watch, watches[room]))
        if pairs or columns["joined"] or room in present:
            yield _table(("rooms", str(room)), pairs)


def _by_table(followed: Sequence[Followed]) -> dict[str, list[Followed]]:
    """The subscriptions of each address, under the name that most of them have."""
    groups, repeats = defaultdict(list), Counter[tuple[Room, str, str]]()
    for each in followed:
        address = each.feed.url, each.feed.headers
        repeats[each.room, *address] += 1  # two of a room's feeds may have moved to one address
        groups[*address, repeats[each.room, *address]].append(each)
    named = []
    for group in groups.values():
        group.sort(key=lambda each: (not each.room.is_spoken_to, each.room))
        [(name, _)] = Counter(each.name for each in group).most_common(1)
        named.append((name, [(each.room, each.name) for each in group], group))
    tables: dict[str, list[Followed]] = {}
    names, numbers = (
        {name for name, _, _ in named},
        defaultdict[str, Iterator[int]](lambda: count(2)),
    )
    for name, _, group in sorted(named, key=lambda each: each[:2]):
        key = name
        while key in tables or (key != name and key in names):
            key = f"{name}-{next(numbers[name])}"
        tables[key] = group
    return dict(sorted(tables.items()))


def _feed(
    key: str, group: list[Followed], known: Settings, inherited: set[int], hider: Hider
) -> Iterator[str]:
    feeds, private = [each.feed for each in group], any(each.feed.private for each in group)
    feed = next((each for each in feeds if hider.remembers(url_place(each.id))), feeds[0])
    pairs: dict[str, Any] = {"url": hider.url(feed.id, feed.url, private, "feed", key)}
    if lines := feed.headers.splitlines():
        pairs["headers"] = [hider.header(feed.id, line, private, "feed", key) for line in lines]
    if rooms := [str(each.room) for each in group if each.room.is_spoken_to]:
        pairs["rooms"] = rooms
    own = {}
    for each in group:
        values = {"name": each.name} | settings.shown(known, each.columns)
        if each.feed.id in inherited and each.columns["private"] is None:
            values["private"] = True
        if not each.room.is_spoken_to:
            values = {name: values[name] for name in ("name", "private")}
        own[each.room] = values
    usual = {"name": key} | settings.shown(known, settings.defaults(known))
    for name in usual:
        column = [values[name] for values in own.values() if name in values]
        if any(value != usual[name] for value in column):
            [(most, times)] = Counter(map(spell, column)).most_common(1)
            if times * 2 > len(column) and most != spell(usual[name]):
                pairs[name] = next(value for value in column if spell(value) == most)
    if not (rooms or feed.trusted):
        pairs["trusted"] = False
    yield _table(("feeds", key), pairs)
    for room, values in own.items():
        if other := {k: v for k, v in values.items() if v != pairs.get(k, usual[k])}:
            yield _table(("feeds", key, "in", spell_room(room)), other)


def _mixes(conn: Connection, feeds: Mapping[str, list[Followed]]) -> Iterator[str]:
    members = defaultdict(list)
    for key, group in feeds.items():
        for each in group:
            members[each.room].append(key)
    for mix in sorted(mixes.every(conn), key=lambda each: each.name):
        if mix.user_id is None:
            usual = mixes.Mix(mix.name, mix.name)
            keys = ("title", "query", "cap", "public")
            pairs = {k: getattr(mix, k) for k in keys if getattr(mix, k) != getattr(usual, k)}
            yield _table(("mixes", mix.name), pairs | {"feeds": members[mix.room]})
