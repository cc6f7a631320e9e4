"""A subscription's filter and settings."""

from collections.abc import Callable, Sequence
from difflib import get_close_matches
from typing import NamedTuple

from sqlalchemy import Connection

from feedhost.actions import trials
from feedhost.actions.naming import ALL, checked_name
from feedhost.actions.newest_lines import newest_lines
from feedhost.chat.network import Line, Span
from feedhost.config import Config
from feedhost.config.duration import Duration, spell
from feedhost.config.load import check_interval
from feedhost.config.template import parse_template
from feedhost.delivery.redaction import RoomView
from feedhost.formats.text import one_line
from feedhost.language import _, pgettext
from feedhost.net.urls import is_plugin_feed, redact
from feedhost.polling.recording import reschedule
from feedhost.problems import FeedhostError
from feedhost.query.syntax import advice, parse_filter, parse_stored
from feedhost.room import CONSOLE_ROOM, Room
from feedhost.store.announcing import subscriptions
from feedhost.store.announcing.retiming import retiming
from feedhost.store.announcing.subscriptions import Subscription
from feedhost.store.content import feeds, sharing
from feedhost.store.engine.signals import Topic, signal
from feedhost.wording import counted, joined

ADDRESS_KEYS = ("url", "header")  # these are tried first: see changing.py
MAX_TITLE_LENGTH = 200
_CLEARING = ("off", "default", "none", "clear", "reset")


def set_filter(conn: Connection, subscription: Subscription, text: str) -> Subscription:
    """No text leaves the filter as it is, and `off` removes it."""
    if text:
        cleared = text.lower() in _CLEARING
        if not cleared:
            parse_filter(text)
        subscriptions.change(conn, subscription.id, filter=None if cleared else text)
    return subscriptions.get(conn, subscription.id)


def try_filter(conn: Connection, subscription: Subscription) -> str:
    """Say what the filter does. A user decides what this costs, so use `Store.search`."""
    name, text = subscription.name, subscription.filter
    if not text:
        return _("{name} has no filter: every item is announced").format(name=name)
    only = _("{name} announces only: {query}").format(name=name, query=text)
    return f"{only} ({count_passing(conn, subscription, text)}){advice(text)}"


def count_passing(conn: Connection, subscription: Subscription, text: str) -> str:
    passed, tried = trials.try_query(conn, [subscription], text)
    parts = [_("it has no items to try that on yet")]
    if tried:
        parts = [
            counted(
                "{passed} of its last {count} items would pass",
                "{passed} of its last {count} items would pass",
                tried,
                passed=passed,
            )
        ]
    if mistake := parse_stored(text).mistake:
        parts.append(_("needs mending: {problem}").format(problem=mistake.shown()))
    return joined(parts, "; ")


def describe(conn: Connection, subscription: Subscription) -> str:
    shown = RoomView(conn, subscription).source
    values = ", ".join(f"{key} {_value(shown, key)}" for key in _SETTINGS)
    if subscription.feed_private and subscription.private is None:
        values += " " + _("(on, as it was marked in another room)")
    values += f", filter {subscription.filter}" if subscription.filter else ""
    headers = feeds.get(conn, [subscription.feed_id])[subscription.feed_id].header_names
    values += f", url {subscription.shown_url}"
    return values + "".join(f", header {name}" for name in headers)


def read_setting(key: str, text: str) -> object:
    """The value that is stored for a setting as it was typed."""
    if key not in _SETTINGS:
        keys = [*_SETTINGS, *ADDRESS_KEYS]
        if nearest := get_close_matches(key, keys, n=1):
            raise FeedhostError(
                "actions.misspelt_setting", key=redact(key)[:40], nearest=nearest[0]
            )
        raise FeedhostError("actions.no_such_setting", key=redact(key)[:40], keys=", ".join(keys))
    if not text:
        raise FeedhostError("actions.setting_needs_value", key=key)
    return _SETTINGS[key].read(text)


def set_option(
    conn: Connection,
    subscription: Subscription,
    key: str,
    text: str,
    config: Config,
    now: float,
    min_interval: float = 1,
) -> Line:
    key = key.lower()
    value = read_setting(key, text)
    if subscription.is_mix and key in ("interval", "private") and value is not None:
        raise FeedhostError("digests.not_for_a_mix", what=key)
    if isinstance(value, Duration) and not _is_fetched(subscription):
        raise FeedhostError("polling.plugin_feed_not_fetched", what="interval")
    if key == "name" and any(
        each.id != subscription.id
        for each in subscriptions.by_name(conn, subscription.room, str(value))
    ):
        raise FeedhostError("actions.feed_name_taken", name=value)
    _store(conn, [subscription], key, value, config, now, min_interval)
    if key != "template":
        shown = RoomView(conn, subscriptions.get(conn, subscription.id)).source
        changed = _("{name}: {key} is now {value}")
        return Line.of(changed.format(name=subscription.name, key=key, value=_value(shown, key)))
    [(__, preview)] = newest_lines(conn, subscriptions.get(conn, subscription.id), 1, config, now)
    return Line((Span(_("Preview:") + " "), *preview))


def floor(config: Config) -> float:
    """The shortest interval that anybody but the operator may set."""
    return min(config.fetch.min_interval, config.fetch.interval)


def means_all(conn: Connection, room: Room | None, name: str) -> bool:
    return name.lower() == ALL and all(s.name != ALL for s in subscriptions.visible(conn, room))


def room_of_all(conn: Connection, room: Room | None) -> Room:
    """On the command line, the room need not be named if only one has feeds."""
    rooms = [room] if room else sorted({each.room for each in subscriptions.visible(conn, None)})
    if len(rooms) > 1:
        raise FeedhostError("changing.all_needs_room", rooms=", ".join(map(str, rooms)))
    return next(iter(rooms), CONSOLE_ROOM)


def set_all(
    conn: Connection,
    room: Room,
    key: str,
    text: str,
    config: Config,
    now: float,
    min_interval: float = 1,
) -> str:
    """Change each feed that the room has now."""
    key, keys = key.lower(), ", ".join(_FOR_ALL)
    if not key:
        raise FeedhostError("changing.all_needs_key", keys=keys)
    if key not in _FOR_ALL and key in (*_SETTINGS, *ADDRESS_KEYS, "filter"):
        raise FeedhostError("changing.not_for_all", key=key, keys=keys)
    value, present = read_setting(key, text), subscriptions.in_room(conn, room)
    chosen = [each for each in present if _is_fetched(each) or not isinstance(value, Duration)]
    if not chosen:
        raise FeedhostError("changing.none_to_set")
    _store(conn, chosen, key, value, config, now, min_interval)
    shown = _value(subscriptions.get(conn, chosen[0].id), key)
    parts = [
        counted(
            "{key} is now {value} for {count} feed in {room}",
            "{key} is now {value} for {count} feeds in {room}",
            len(chosen),
            key=key,
            value=shown,
            room=room,
        )
    ]
    if left := len(present) - len(chosen):
        parts.append(
            counted(
                "and not for {count} that feedhost does not fetch",
                "and not for {count} that feedhost does not fetch",
                left,
            )
        )
    return joined(parts, ", ")


def _is_fetched(subscription: Subscription) -> bool:
    return not (is_plugin_feed(subscription.url) or subscription.is_mix)


def _store(
    conn: Connection,
    chosen: Sequence[Subscription],
    key: str,
    value: object,
    config: Config,
    now: float,
    min_interval: float,
) -> None:
    """For subscriptions of one room."""
    if isinstance(value, Duration) and value < min_interval:
        raise FeedhostError("actions.interval_too_short", least=spell(min_interval))
    ids = [each.feed_id for each in chosen]
    with retiming(conn, now, chosen[0].room):
        subscriptions.change_many(conn, chosen[0].room, ids, **{key: value})
    if (key, value) == ("private", False):
        sharing.forget_private_marks(conn, chosen[0].feed_id)
    feeds.reconsider(conn, ids, now)
    reschedule(conn, feeds.get(conn, ids).values(), now, config.fetch.interval)
    signal(conn, Topic.OUTBOX)


def example(key: str) -> str:
    """KEY VALUE, for the setting that was most likely meant."""
    (nearest,) = get_close_matches(key.lower(), _SETTINGS, n=1, cutoff=0)
    return f"{nearest} {_SETTINGS[nearest].example}"


def _value(subscription: Subscription, key: str) -> str:
    if key == "digest" and subscription.digest is None and subscription.room_has_digest:
        return pgettext("a feed's digest setting", "the room's")
    return _show(getattr(subscription, key))


def _show(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, float):
        return spell(value, exact=True)
    return "default" if value is None else str(value)


def _switch(text: str) -> bool:
    if text.lower() not in ("on", "yes", "true", "off", "no", "false"):
        raise FeedhostError("actions.not_on_or_off")
    return text.lower() in ("on", "yes", "true")


def _switch_or_default(text: str) -> bool | None:
    return None if text.lower() == "default" else _switch(text)


def _template(text: str) -> str | None:
    if text.lower() in _CLEARING:
        return None
    parse_template(text := unquoted(text))  # Limnoria needs it typed in quotes
    return text


def _interval(text: str) -> Duration | None:
    if text.lower() in _CLEARING:
        return None
    interval = Duration.parse(text)
    check_interval(interval)
    return interval


def _digest(text: str) -> str | None:
    if text.lower() not in ("hourly", "daily", *_CLEARING):
        raise FeedhostError("actions.bad_digest")
    if text.lower() in ("off", "none"):
        return "off"  # also out of the room's digest
    return None if text.lower() in _CLEARING else text.lower()


def checked_title(text: str) -> str | None:
    if len(title := one_line(text)) > MAX_TITLE_LENGTH:
        raise FeedhostError("changing.title_too_long", most=MAX_TITLE_LENGTH)
    return title or None


def _title(text: str) -> str | None:
    return None if text.lower() in _CLEARING else checked_title(unquoted(text))


def unquoted(text: str) -> str:
    return text[1:-1] if text[0] == text[-1] in "\"'" and text.count(text[0]) == 2 else text


class _Setting(NamedTuple):
    read: Callable[[str], object]
    example: str


_SETTINGS = {
    "name": _Setting(checked_name, "news"),
    "announce": _Setting(_switch, "off"),
    "template": _Setting(_template, "$bold$title$bold $link"),
    "interval": _Setting(_interval, "2h"),
    "edits": _Setting(_switch, "on"),
    "notice": _Setting(_switch_or_default, "on"),
    "digest": _Setting(_digest, "daily"),
    "private": _Setting(_switch_or_default, "on"),
    "title": _Setting(_title, "Kernel news"),
}
# Not `private`, since one slip would show every token, or hide every address from other rooms.
_FOR_ALL = ("announce", "template", "interval", "edits", "notice", "digest")
