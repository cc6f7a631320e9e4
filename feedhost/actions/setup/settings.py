"""Each setting of a room and of a subscription: its columns, and its value in the file."""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from functools import cache
from typing import Any, NamedTuple

from feedhost.actions import rooms
from feedhost.actions.subscription_settings import read_setting
from feedhost.config.duration import spell
from feedhost.config.template import parse_template
from feedhost.delivery.timing import UNTIL_RESUMED
from feedhost.formats.opml import MAX_FOLDER_LENGTH
from feedhost.problems import FeedhostError
from feedhost.query.syntax import parse_filter
from feedhost.room import CONSOLE_ROOM
from feedhost.store.announcing.rooms import RoomSettings
from feedhost.store.announcing.setup_rows import Columns
from feedhost.store.announcing.subscriptions import folder_list


class Setting(NamedTuple):
    default: Columns
    read: Callable[[Any], Columns]
    show: Callable[[Columns], Any]


Settings = Mapping[str, Setting]


def defaults(settings: Settings) -> Columns:
    return {name: value for each in settings.values() for name, value in each.default.items()}


def shown(settings: Settings, columns: Columns) -> dict[str, Any]:
    return {key: each.show(columns) for key, each in settings.items()}


def of_subscriptions(now: float) -> Settings:
    def as_in_chat(key: str, default: object, show: Callable[[Any], Any] | None = None) -> Setting:
        return _column(key, default, lambda value: read_setting(key, _typed(value)), show)

    return {
        "title": _column("title", None, _title, lambda title: title or ""),
        "filter": _column("filter", None, _filter, lambda query: query or "off"),
        "template": _column("template", None, _template),
        "interval": as_in_chat("interval", None, _interval),
        "announce": as_in_chat("announce", True),
        "edits": as_in_chat("edits", False),
        "notice": as_in_chat("notice", None),
        "digest": as_in_chat("digest", None),
        "private": as_in_chat("private", None),
        "paused": _pause(now),
        "folders": Setting(
            {"folder": None, "other_folders": None},
            _folders,
            lambda row: folder_list(row["folder"], row["other_folders"]),
        ),
        "trusted": _column("trusted", True, bool),
    }


def of_rooms(now: float) -> Settings:
    def zone(name: str) -> str:
        return rooms.zone_name(RoomSettings(CONSOLE_ROOM, timezone=name))

    def digest(row: Columns) -> str:
        minute, day = row["digest_minute"], row["digest_weekday"]
        return rooms.digest_text(
            RoomSettings(CONSOLE_ROOM, digest_minute=minute, digest_weekday=day)
        )

    def quiet(row: Columns) -> str:
        times = row["quiet_from"], row["quiet_until"]
        return "off" if None in times else "-".join(f"{t // 60:02}:{t % 60:02}" for t in times)

    return {
        "joined": _column("joined", None, bool, lambda joined: joined is not False),
        "timezone": _column("timezone", "UTC", rooms.read_timezone, zone),
        "language": _column("language", None, rooms.read_language, lambda code: code or "en"),
        "quiet": _times(("quiet_from", "quiet_until"), rooms.read_quiet_hours, quiet),
        "digest": _times(("digest_minute", "digest_weekday"), rooms.read_digest, digest),
        "paused": _pause(now),
    }


def _column(
    name: str, default: object, read: Callable[[Any], Any], show: Callable[[Any], Any] | None = None
) -> Setting:
    spelt = show or (lambda value: "default" if value is None else value)
    once = cache(read)  # many rooms have the same value
    return Setting({name: default}, lambda value: {name: once(value)}, lambda row: spelt(row[name]))


def _times(
    names: tuple[str, str],
    read: Callable[[str], tuple[int | None, int | None, str | None]],
    show: Callable[[Columns], str],
) -> Setting:
    def without_zone(value: str | bool) -> Columns:
        *times, zone = read(_typed(value))
        if zone:
            raise FeedhostError("setup.zone_apart", zone=zone[:40])
        return dict(zip(names, times, strict=True))

    return Setting(dict.fromkeys(names), without_zone, show)


def _pause(now: float) -> Setting:
    def read(value: bool | datetime) -> float | None:
        if isinstance(value, bool):
            return UNTIL_RESUMED if value else None
        if not value.tzinfo:
            raise FeedhostError("setup.pause_needs_zone")
        if value.timestamp() > now + rooms.MAX_PAUSE:
            raise FeedhostError("actions.pause_length", most=spell(rooms.MAX_PAUSE))
        return value.timestamp()

    def show(until: float | None) -> bool | datetime:
        if not until or until <= now or until == UNTIL_RESUMED:
            return until == UNTIL_RESUMED
        return datetime.fromtimestamp(int(until), UTC)

    return _column("paused_until", None, read, show)


def _typed(value: str | bool) -> str:
    return (value.strip() or "default") if isinstance(value, str) else "on" if value else "off"


def _title(text: str) -> object:
    return (read_setting("title", text) or text) if text.strip() else None


def _filter(text: str) -> str | None:
    if (query := text.strip()).lower() in ("", "off"):
        return None
    parse_filter(query)
    return query


def _template(text: str) -> str | None:
    if text.lower() in ("", "default", "off"):
        return None
    parse_template(text)
    return text


def _interval(seconds: float | None) -> str:
    if seconds is None:
        return "default"
    return f"{seconds}s" if seconds % 1 else spell(seconds, exact=True)


def _folders(names: list[str]) -> Columns:
    if any("\n" in name or not 0 < len(name) <= MAX_FOLDER_LENGTH for name in names):
        raise FeedhostError("actions.folder_too_long", most=MAX_FOLDER_LENGTH)
    return {"folder": next(iter(names), None), "other_folders": "\n".join(names[1:]) or None}
