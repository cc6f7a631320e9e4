"""Makes rooms' own settings and watches match the file."""

from collections.abc import Sequence

from sqlalchemy import Connection

from feedhost.actions.setup import settings
from feedhost.actions.setup.difference import Difference, given_in
from feedhost.actions.setup.dumping import spell_watch
from feedhost.actions.setup.hiding import key_place
from feedhost.actions.setup.reading import Table
from feedhost.actions.setup.wanted import Wanted
from feedhost.config import Config
from feedhost.formats.toml_text import KeyPath, spell
from feedhost.problems import FeedhostError, Problem
from feedhost.query.syntax import parse_filter
from feedhost.room import CONSOLE_ROOM, Room
from feedhost.store.announcing import setup_rows
from feedhost.store.announcing.setup_rows import Columns, Followed


def make_match(
    conn: Connection,
    config: Config,
    diff: Difference,
    wanted: Wanted,
    followed: Sequence[Followed],
    gaining: set[Room],
    now: float,
) -> set[int]:
    """Returns the feeds whose polling may have to change.

    A room that is new or is `gaining` feeds is joined, as by `add --to`.
    """
    had_feeds = {each.room for each in followed}
    known, configured = settings.of_rooms(now), config.rooms()
    stored, watching = setup_rows.room_columns(conn), setup_rows.all_watches(conn)
    default, changes, repolled = settings.defaults(known) | {"key": None}, {}, set()
    new_watches: list[Columns] = []
    ended_watches: list[int] = []
    for room in sorted({*wanted.rooms, *stored, *watching}):
        key, before = wanted.rooms.get(room) or "", stored.get(room, default)
        table, path = diff.file.rooms.get(key, {}), ("rooms", key)
        change = diff.changed_settings(known, given_in(table, *path), before, room)
        change |= _key(diff, room, table.get("key"), before["key"], (*path, "key"))
        joined = change.get("joined", before["joined"])
        if room == CONSOLE_ROOM:
            for name in table.keys() & {"joined", "key"}:
                diff.file.note((*path, name), Problem("setup.not_for_console"))
        elif str(room) not in configured and room not in wanted.rooms:
            if joined and diff.remove(room, "joined"):
                change["joined"] = None
        elif str(room) not in configured and joined is None:
            is_bare = settings.shown(known, before) == settings.shown(known, default)
            is_new = is_bare and room not in had_feeds and room not in watching
            if is_new or room in gaining or table.get("joined") or "joined" in change:
                change["joined"] = True
                diff.add(room, "joined")
        new, ended = _watches(diff, config, room, table, watching.get(room, []), (*path, "watches"))
        new_watches += new
        ended_watches += ended
        changes[room] = change
        if new or ended or "digest_minute" in change:
            repolled.add(room)
    setup_rows.change_rooms(conn, changes)
    setup_rows.change_watches(conn, new_watches, ended_watches)
    return {each.feed.id for each in followed if each.room in repolled}


def _key(
    diff: Difference, room: Room, written: str | None, stored: str | None, path: KeyPath
) -> Columns:
    if written is None:
        return {"key": None} if stored and diff.remove(room, "key") else {}
    with diff.file.at(*path):
        key = diff.file.secrets.fill(written, [stored] if stored else [])
        diff.remember(diff.file.secrets.reference(key_place(room), written, key))
        if key != (stored or ""):
            if key and (key.split() != [key] or not key.isprintable()):
                raise FeedhostError("setup.bad_key")
            (diff.change if stored else diff.add)(room, "key")
            return {"key": key or None}
    return {}


def _watches(
    diff: Difference, config: Config, room: Room, table: Table, stored: list[Columns], path: KeyPath
) -> tuple[list[Columns], list[int]]:
    """The rows to add, and the ids of those to remove."""
    unlisted = {(each["query"], each["mention"]): each for each in stored}
    new, ended, seen = [], [], set()
    for at, written in enumerate(table.get("watches", ())):
        given = written if isinstance(written, dict) else {"query": written}
        with diff.file.at(*path, at):
            query, mention = given.get("query", "").strip(), given.get("mention") or None
            watch = {"query": query, "mention": mention, "urgent": given.get("urgent", False)}
            if (query, mention) in seen:
                raise FeedhostError("setup.twice")
            seen.add((query, mention))
            if not (old := unlisted.pop((query, mention), None)):
                parse_filter(query)
                if mention and not mention.isprintable():
                    raise FeedhostError("setup.bad_mention")
                diff.add(room, f"watch {spell(spell_watch(watch))}")
            elif old["urgent"] == watch["urgent"]:
                continue
            else:
                diff.change(room, f"watch {spell(query)}: urgent = {spell(watch['urgent'])}")
                ended.append(old["id"])
            new.append(watch | {"room": room})
    for old in unlisted.values():
        if diff.remove(room, f"watch {spell(spell_watch(old))}"):
            ended.append(old["id"])
    most = config.announce.max_watches
    if len(stored) + len(new) - len(ended) > max(most, len(stored)):
        diff.file.note(path, Problem("actions.too_many_watches", {"most": most}))
    return new, ended
