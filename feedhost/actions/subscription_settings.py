"""A subscription's filter and settings."""

import time
from collections.abc import Callable
from difflib import get_close_matches
from typing import NamedTuple

from sqlalchemy import Connection

from feedhost.actions.naming import checked_name
from feedhost.chat.network import Line, Span
from feedhost.config import Config
from feedhost.config.duration import Duration, spell
from feedhost.config.load import check_interval
from feedhost.config.template import parse_template
from feedhost.delivery.redaction import RoomView
from feedhost.delivery.render import render
from feedhost.model import Entry, Item
from feedhost.net.urls import is_plugin_feed
from feedhost.polling.recording import reschedule
from feedhost.problems import FeedhostError
from feedhost.query.syntax import advice, parse_filter, parse_stored
from feedhost.store.announcing import rooms, subscriptions
from feedhost.store.announcing.subscriptions import Subscription
from feedhost.store.content import feeds, items, sharing
from feedhost.store.content.packing import subject_of
from feedhost.store.engine.signals import Topic, signal

RECENT_ITEMS = 50
TRIAL_SECONDS = 1
_CLEARING = ("off", "default", "none", "clear", "reset")
_SAMPLE = Entry(title="An example title", link="https://example.org/post", author="An author")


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
        return f"{name} has no filter: every item is announced"
    query, give_up_at, verdicts = parse_stored(text), time.monotonic() + TRIAL_SECONDS, []
    for item in items.latest(conn, [subscription.feed_id], RECENT_ITEMS):
        verdicts.append(subject_of(item.entry, item.date).matches(query, name, subscription.title))
        if time.monotonic() > give_up_at:
            break
    trial = f"{sum(verdicts)} of its last {len(verdicts)} items would pass"
    trial = trial if verdicts else "it has no items to try that on yet"
    trial += f"; needs mending: {query.mistake}" if query.mistake else ""
    return f"{name} announces only: {text} ({trial}){advice(text)}"


def describe(subscription: Subscription) -> str:
    values = ", ".join(f"{key} {_show(getattr(subscription, key))}" for key in _SETTINGS)
    if subscription.feed_private and subscription.private is None:
        values += " (on, as it was marked in another room)"
    return values + (f", filter {subscription.filter}" if subscription.filter else "")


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
    if key not in _SETTINGS:
        if nearest := get_close_matches(key, _SETTINGS, n=1):
            raise FeedhostError("actions.misspelt_setting", key=key[:40], nearest=nearest[0])
        raise FeedhostError("actions.no_such_setting", key=key[:40], keys=", ".join(_SETTINGS))
    if not text:
        raise FeedhostError("actions.setting_needs_value", key=key)
    value = _SETTINGS[key].read(text)
    if isinstance(value, Duration) and is_plugin_feed(subscription.url):
        raise FeedhostError("polling.plugin_feed_not_fetched", what="interval")
    if isinstance(value, Duration) and value < min_interval:
        raise FeedhostError("actions.interval_too_short", least=spell(min_interval))
    others = (s for s in subscriptions.in_room(conn, subscription.room) if s.id != subscription.id)
    if key == "name" and any(each.name == value for each in others):
        raise FeedhostError("actions.feed_name_taken", name=value)
    subscriptions.change(conn, subscription.id, **{key: value})
    if (key, value) == ("private", False):
        sharing.forget_private_marks(conn, subscription.feed_id)
    feeds.reconsider(conn, [subscription.feed_id], now)
    reschedule(conn, feeds.get(conn, [subscription.feed_id]).values(), now, config.fetch.interval)
    signal(conn, Topic.OUTBOX)
    if key != "template":
        return Line.of(f"{subscription.name}: {key} is now {_show(value)}")
    newest = items.latest(conn, [subscription.feed_id], 1)
    item = newest[0] if newest else Item(0, 0, int(now), int(now), None, _SAMPLE)
    timezone = rooms.get(conn, subscription.room).timezone
    view = RoomView(conn, subscription)
    preview = render(str(value or config.announce.template), view.item(item), view.source, timezone)
    return Line((Span("Preview: "), *preview))


def example(key: str) -> str:
    """KEY VALUE, for the setting that was most likely meant."""
    (nearest,) = get_close_matches(key.lower(), _SETTINGS, n=1, cutoff=0)
    return f"{nearest} {_SETTINGS[nearest].example}"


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
    if text[0] == text[-1] in "\"'" and text.count(text[0]) == 2:  # as Limnoria needs it typed
        text = text[1:-1]
    parse_template(text)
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
    return None if text.lower() in _CLEARING else text.lower()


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
}
