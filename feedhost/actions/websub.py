"""What a WebSub hub asks of us, and sends us. Any daemon can answer."""

import hmac
import re
from collections.abc import Mapping
from urllib.parse import unquote

from sqlalchemy import Connection

from feedhost.actions.core import Core
from feedhost.actions.errors import NotFound
from feedhost.formats.text import one_line
from feedhost.model import shortened
from feedhost.net.exchange import Body
from feedhost.net.tokens import HIDDEN
from feedhost.polling.parsed_feed import ParsedFeed, Task
from feedhost.polling.websub import subscriptions
from feedhost.polling.websub.pushed import Pushed
from feedhost.problems import Problem
from feedhost.store.content import feeds, hubs, seen_entries
from feedhost.store.content.entry_hashes import address_hash
from feedhost.store.content.hubs import HubSubscription

MAX_REASON_LENGTH = 100
_SIGNATURE = re.compile(r"(sha(?:1|256|384|512))=([0-9a-f]+)")


async def verify(core: Core, token: str, asked: Mapping[str, str]) -> None:
    """Note what the hub has done, or raise `NotFound` if it is not what we want."""
    mode, lease = asked.get("hub.mode"), asked.get("hub.lease_seconds", "")
    interval = core.config.fetch.interval

    def find(conn: Connection) -> HubSubscription:
        found = hubs.get(conn, token)
        if not (found and _is_same_topic(asked.get("hub.topic", ""), found.topic)):
            raise NotFound("websub.not_subscribed")
        wanted = "unsubscribe" if found.leaving else "subscribe"
        if not (mode == "denied" or (mode == wanted and asked.get("hub.challenge"))):
            raise NotFound("websub.not_asked_for")
        return found

    def write(conn: Connection) -> None:
        if (found := find(conn)).leaving:
            hubs.remove(conn, token)
        elif mode == "denied":
            subscriptions.denied(conn, found, _denial(asked, token), core.now(), interval)
        else:
            seconds = float(lease) if lease.isdecimal() else 0
            subscriptions.verified(
                conn, found, seconds or subscriptions.LEASE, core.now(), interval
            )

    await core.store.read(find)  # so that strangers never occupy the writer
    await core.store.write(write)


async def receive(
    core: Core, token: str, body: bytes, content_type: str | None, signature: str
) -> None:
    """Return once a push is stored, or a poll is planned in its place. Raises `NotFound`."""

    def look_up(conn: Connection) -> tuple[HubSubscription, Task]:
        found = hubs.get(conn, token)
        if not found or found.leaving:
            raise NotFound("websub.not_subscribed")
        url = feeds.get(conn, [found.feed_id])[found.feed_id].url
        return found, Task(url, content_type, seen_entries.fingerprints(conn, found.feed_id))

    def plan_poll(conn: Connection) -> None:
        if found := hubs.get(conn, token):
            subscriptions.poll_soon(conn, found, core.now())

    async def read() -> list[Pushed]:
        found, task = await core.store.read(look_up)
        if body and _is_signed(body, signature, found.secret):
            parsed = await core.fetcher.parsers.read(task, Body(body))
            if isinstance(parsed, ParsedFeed) and parsed.entries:
                push = Pushed(token, found.feed_id, parsed)
                if not push.is_too_large:
                    return [push]
        if found.poll_at is None:
            await core.store.write(plan_poll)
        return []

    await core.poller.pusher.push(token, read)


def _is_signed(body: bytes, signature: str, secret: str | None) -> bool:
    if not (secret and (given := _SIGNATURE.fullmatch(signature.strip().lower()))):
        return False
    return hmac.compare_digest(hmac.digest(secret.encode(), body, given[1]).hex(), given[2])


def _is_same_topic(given: str, ours: str) -> bool:
    """Hubs decode escapes in it, and WordPress's adds a final slash."""
    return address_hash(unquote(given)) == address_hash(unquote(ours))


def _denial(asked: Mapping[str, str], token: str) -> Problem:
    """Rooms can read it, so it must not give the callback away."""
    if reason := one_line(asked.get("hub.reason", "")).replace(token, HIDDEN):
        return Problem("websub.denied_because", {"reason": shortened(reason, MAX_REASON_LENGTH)})
    return Problem("websub.denied")
