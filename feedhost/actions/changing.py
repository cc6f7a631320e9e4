"""Changing a subscription's address, password or headers without losing anything."""

import re
from collections.abc import Sequence
from urllib.parse import quote, unquote

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection

from feedhost.actions.core import Core
from feedhost.actions.discovery import Found, SeveralFeeds, find_feed
from feedhost.actions.subscribing import header_lines
from feedhost.actions.subscription_settings import unquoted
from feedhost.config.duration import MINUTE
from feedhost.language import _
from feedhost.net.exchange import FetchError
from feedhost.net.urls import (
    feed_url,
    is_plugin_feed,
    locate,
    redact,
    same_origin,
    without_password,
)
from feedhost.polling.deciding import decide
from feedhost.polling.recording import in_parts, record
from feedhost.problems import FeedhostError, Problem
from feedhost.room import CONSOLE_ROOM, Room
from feedhost.store.announcing import subscriptions
from feedhost.store.announcing.subscriptions import Subscription
from feedhost.store.content import addresses, feeds, history, sharing
from feedhost.store.content.feeds import Feed
from feedhost.store.content.sharing import Asker
from feedhost.store.readers import mixes
from feedhost.wording import counted, joined

POLLED_AFTER = MINUTE  # in case what the trial found is never stored
# These quote the address, which shows more of a private one than may be shown.
_NAMING_THE_ADDRESS = ("actions.at_address", "actions.try_http", "actions.pages_feed_failed")


class Wish(Struct, frozen=True):
    """As typed. What is left empty stays as it is."""

    url: str = ""
    user: str = ""
    password: str = ""
    headers: tuple[str, ...] = ()  # "Name: value", or "Name:" to remove one
    forget_login: bool = False


class Shown(Struct, frozen=True):
    """As much of an address as its owner's page shows."""

    url: str
    has_login: bool
    header_names: list[str]


class Changed(Struct, frozen=True):
    subscription: Subscription
    text: str


class _Plan(Struct, frozen=True):
    before: Feed
    url: str
    headers: str
    operators: bool  # it still has a password or a header that the operator gave
    dropped: list[Problem]  # what was not taken along


def shown(conn: Connection, subscription: Subscription) -> Shown:
    feed = feeds.get(conn, [subscription.feed_id])[subscription.feed_id]
    url = without_password(feed.url)
    shown_url = redact(url, feed.private or bool(subscription.private))
    return Shown(shown_url, url != feed.url, feed.header_names)


def wish_of(key: str, text: str, headers: Sequence[str] = ()) -> Wish:
    """From `url URL [NAME: VALUE]` or `header NAME: VALUE`. No value, or `off`, removes it."""
    if not text.strip():
        raise FeedhostError("actions.setting_needs_value", key=key)
    url, *rest = text.split(None, 1) if key == "url" else ("", text)
    typed = (unquoted(each.strip()) for each in (*rest, *headers) if each.strip())
    return Wish(url, headers=tuple(re.sub(r"^([\w.-]+):? +off$", r"\1:", each) for each in typed))


def take_address(
    conn: Connection,
    followed: Sequence[Subscription],
    url: str,
    headers: str,
    now: float,
    *,
    trusted: bool = True,
    wait: float = 0,
) -> int:
    """Change the subscriptions of one feed, with no fetch. Returns the id of their feed.

    Its next poll, after `wait`, announces what was missed.
    """
    _refuse_plugin_feed(url)
    if followed[0].is_mix:
        raise FeedhostError("digests.not_for_a_mix", what="url")
    feed = feeds.get(conn, [followed[0].feed_id])[followed[0].feed_id]
    if (feed.url, feed.headers) == (url, headers):
        return feed.id
    rooms = {each.room for each in followed}
    rooms |= {mix for room in rooms for mix in _mixes_of(conn, room)}
    to = Feed(0, url, "", headers, trusted)
    return addresses.change(conn, [addresses.Move(feed, rooms, to)], now, now + wait)[0]


async def change_address(
    core: Core,
    followed: Sequence[Subscription],
    wish: Wish,
    *,
    trusted: bool,
    by_owner: bool = False,
) -> Changed:
    """Try the address, and then take it. `followed` are subscriptions of one feed.

    `trusted` says that the operator typed it. An owner may go on using the operator's password and
    headers, but may not reach a private address.
    """
    store, first = core.store, followed[0]
    plan = await store.read(_plan, first, wish, trusted or by_owner)
    before = plan.before
    found = None
    if (plan.url, plan.headers) != (before.url, before.headers):
        found = await _try(core, plan, trusted, by_address=bool(wish.url))
    if not found or (found.feed.url, found.feed.headers) == (before.url, before.headers):
        return Changed(
            first, _("{name} has that already, so nothing was changed.").format(name=first.name)
        )
    new = found.feed

    def write(conn: Connection) -> int:
        _check_again(conn, followed, before, new)
        feed_id = take_address(
            conn, followed, new.url, new.headers, core.now(), trusted=new.trusted, wait=POLLED_AFTER
        )
        addresses.set_trusted(conn, [feed_id], new.trusted or plan.operators)
        history.copy_some(conn, feed_id)
        return feed_id

    await _finish_copying(core, before.id)
    feed_id = await store.write(write)
    await _finish_copying(core, feed_id)
    stored = await _store_trial(core, feed_id, found)
    now = next(iter(await store.read(_current, [first])), first)
    return Changed(now, _report(now, plan, new, stored))


def _mixes_of(conn: Connection, room: Room) -> list[Room]:
    operators = [mix for mix in mixes.every(conn) if mix.user_id is None] * (room == CONSOLE_ROOM)
    return [mix.room for mix in (*mixes.of_reader(conn, room), *operators)]


def _refuse_plugin_feed(url: str) -> None:
    if is_plugin_feed(url):  # there is one for all, so it cannot hold a room's own history
        raise FeedhostError("changing.to_plugin_feed")


def _name(header: str) -> str:
    return header.partition(":")[0]


def _plan(conn: Connection, subscription: Subscription, wish: Wish, is_operator: bool) -> _Plan:
    feed = feeds.get(conn, [subscription.feed_id])[subscription.feed_id]
    if subscription.is_mix:
        raise FeedhostError("digests.not_for_a_mix", what="url" if wish.url else "header")
    if feed.is_emitted and not wish.url:
        raise FeedhostError("polling.plugin_feed_not_fetched", what="header")
    _refuse_plugin_feed(url := feed_url(wish.url) if wish.url else feed.url)
    place = locate(url)
    old_login, typed_login = "", place.userinfo if wish.url else ""
    operators = subscription.trusted
    may_keep = False
    if not feed.is_emitted:
        old_login, upgraded = locate(feed.url).userinfo, feed.url.replace("http:", "https:", 1)
        # Elsewhere on the server, the operator's token may open what was never meant for the room.
        may_keep = place.anonymous == locate(feed.url).anonymous or (
            (same_origin(feed.url, url) or same_origin(upgraded, url))
            and (is_operator or not operators)
        )
    kept_login = old_login if may_keep and not (typed_login or wish.forget_login) else ""
    login = login_of(typed_login or kept_login, wish)

    old = {_name(line).lower(): line for line in feed.headers.splitlines()}
    typed = {_name(line).lower(): line for line in header_lines(wish.headers).splitlines()}
    added = [line for line in typed.values() if line.partition(": ")[2]]
    for name, line in typed.items():
        if line not in added and name not in old:
            raise FeedhostError("changing.no_such_header", name=subscription.name)
    others = [line for name, line in old.items() if name not in typed]
    dropped = (
        []
        if may_keep
        else [Problem("changing.the_header", {"name": _name(line)}) for line in others]
    )
    if old_login and not (login or wish.forget_login):
        dropped.append(Problem("changing.the_password"))
    kept = others if may_keep else []
    return _Plan(
        feed,
        str(place._replace(userinfo=login)) if wish.url or login != old_login else feed.url,
        header_lines([*kept, *added]),
        operators and bool(kept or kept_login),
        dropped,
    )


def login_of(known: str, wish: Wish) -> str:
    """The known user name and password with what was typed over them, as in an address."""
    if not (wish.user or wish.password):
        return known
    user, __, password = map(unquote, known.partition(":"))
    if ":" in wish.user:
        raise FeedhostError("changing.colon_in_user")
    return f"{quote(wish.user or user, safe='')}:{quote(wish.password or password, safe='')}"


async def _try(core: Core, plan: _Plan, trusted: bool, by_address: bool) -> Found:
    try:
        found = await find_feed(core, plan.url, trusted=trusted, headers=plan.headers)
    except SeveralFeeds:
        raise FetchError("changing.several_feeds") from None
    except FetchError as error:
        cause = _without_address(error.problem) if plan.before.private else error.problem
        if plan.dropped:
            what = Problem.chain("general.both", plan.dropped)
            raise FetchError("changing.failed_without", cause, what=what) from None
        raise FetchError("changing.failed", cause) from None
    if not by_address and locate(found.feed.url) != locate(plan.url):
        raise FetchError("changing.page_instead")  # such as a login form, with a public feed
    return found


def _without_address(problem: Problem) -> Problem:
    if not problem.cause:
        return problem
    cause = _without_address(problem.cause)
    return cause if problem.code in _NAMING_THE_ADDRESS else replace(problem, cause=cause)


def _current(conn: Connection, followed: Sequence[Subscription]) -> list[Subscription]:
    ids = {each.id for each in followed}
    rooms = {each.room for each in followed}
    return [each for room in rooms for each in subscriptions.in_room(conn, room) if each.id in ids]


def _check_again(
    conn: Connection, followed: Sequence[Subscription], before: Feed, new: Feed
) -> None:
    """The trial took a while."""
    feed = feeds.get(conn, [before.id]).get(before.id, new)
    still = [each for each in _current(conn, followed) if each.feed_id == before.id]
    if len(still) < len(followed) or (feed.url, feed.headers) != (before.url, before.headers):
        raise FetchError("changing.changed_meanwhile", name=followed[0].name)
    for room in (each.room for each in followed):
        known = sharing.find(conn, Asker(room, new.trusted, new.headers), [new.url]).get(new.url)
        for other in subscriptions.of_feeds(conn, [known.id]) if known else ():
            if other.room == room and other.feed_id != before.id:
                raise FetchError("changing.followed_already", name=other.name)


async def _finish_copying(core: Core, feed_id: int) -> None:
    while await core.store.write(history.copy_some, feed_id):
        pass


async def _store_trial(core: Core, feed_id: int, found: Found) -> int:
    """Returns how many items were new."""
    feed = (await core.store.read(feeds.get, [feed_id]))[feed_id]
    if feed.fetched_at or (feed.url, feed.headers) != (found.feed.url, found.feed.headers):
        return 0  # a poll, or another change, came first
    new, interval = 0, core.config.fetch.interval
    for part in in_parts(await decide(core.reactor, core.store, core.plugins, feed, found.fetched)):
        if not (recorded := await core.store.write(record, [part], core.now(), interval)):
            break
        new += len(recorded[0].new)
    return new


def _report(subscription: Subscription, plan: _Plan, new: Feed, stored: int) -> str:
    names = ", ".join(new.header_names)
    if locate(new.url).userinfo:
        if names:
            read = _("{name} is now read from {url}, with a password and headers {headers}.")
        else:
            read = _("{name} is now read from {url}, with a password.")
    elif names:
        read = _("{name} is now read from {url}, with headers {headers}.")
    else:
        read = _("{name} is now read from {url}.")
    said = [read.format(name=subscription.name, url=subscription.shown_url, headers=names)]
    if stored:
        said.append(
            counted(
                "Its history and settings are kept, and it had {count} new item.",
                "Its history and settings are kept, and it had {count} new items.",
                stored,
            )
        )
    else:
        said.append(_("Its history and settings are kept."))
    if plan.dropped:
        what = Problem.chain("general.both", plan.dropped).shown()
        # Translators: {what} is such as "the header X-Api-Key and the password".
        said.append(_("Not sent there: {what} of the old address.").format(what=what))
    return joined(said)
