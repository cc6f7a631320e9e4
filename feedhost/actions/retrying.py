"""Trying again now what would otherwise wait: failing feeds, and lines that a server refused."""

from sqlalchemy import Connection

from feedhost.actions import user_feeds
from feedhost.actions.core import Core
from feedhost.actions.status import held_notice
from feedhost.language import _
from feedhost.room import Room
from feedhost.store.announcing import outbox, subscriptions
from feedhost.store.announcing.outbox import State
from feedhost.store.announcing.subscriptions import Subscription
from feedhost.store.engine.signals import Topic, signal
from feedhost.wording import counted, joined


async def retry_room(core: Core, room: Room) -> str:
    failing = [each for each in await core.store.read(subscriptions.in_room, room) if each.error]
    said = [await fetch_now(core, failing)] if failing else []
    if lines := await core.store.write(_retry_refused, room):
        said.append(
            counted(
                "Sending {count} refused line again.", "Sending {count} refused lines again.", lines
            )
        )
    return joined(said) or _("Nothing is failing or refused.")


async def fetch_now(core: Core, chosen: list[Subscription]) -> str:
    if not (asked := await user_feeds.refresh(core, chosen)):
        return _("That was fetched less than a minute ago.")
    fetching = counted("Fetching {count} feed.", "Fetching {count} feeds.", len(asked))
    return await core.store.read(held_notice, asked, core.now()) or fetching


def _retry_refused(conn: Connection, room: Room) -> int:
    pending = outbox.rows(conn, *outbox.in_state(room, State.PENDING))
    if refused := [row.id for row in pending if row.error]:
        outbox.change_all(conn, refused, not_before=0)
        signal(conn, Topic.OUTBOX)
    return len(refused)
