"""Tries a filter or a watch on recent items. A user decides the cost, so use `Store.search`."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from feedhost.actions import search
from feedhost.delivery.redaction import RoomView
from feedhost.language import _
from feedhost.query.syntax import parse_stored
from feedhost.room import Room
from feedhost.store.announcing import subscriptions
from feedhost.store.announcing.subscriptions import Subscription
from feedhost.wording import counted

RECENT_ITEMS = 20
TRIAL_SECONDS = 1


class Trial(NamedTuple):
    passed: int
    tried: int


def try_query(conn: Connection, followed: Sequence[Subscription], text: str) -> Trial:
    query, give_up_at, verdicts = parse_stored(text), time.monotonic() + TRIAL_SECONDS, []
    for hit in search.newest(conn, followed, RECENT_ITEMS):
        verdicts.append(RoomView(conn, hit.source).matches(hit.item.entry, hit.item.date, query))
        if time.monotonic() > give_up_at:
            break
    return Trial(sum(verdicts), len(verdicts))


def try_watch(conn: Connection, room: Room, text: str) -> str:
    passed, tried = try_query(conn, subscriptions.in_room(conn, room), text)
    if not tried:
        return _("there are no items to try that on yet")
    return counted(
        "{passed} of the last {count} items would match",
        "{passed} of the last {count} items would match",
        tried,
        passed=passed,
    )
