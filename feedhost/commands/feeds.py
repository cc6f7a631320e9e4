"""The commands with which a room's operators manage its feeds."""

from sqlalchemy import Connection

from feedhost.actions import changing, lists, subscribing, subscription_settings
from feedhost.actions.discovery import SeveralFeeds
from feedhost.actions.naming import one_named
from feedhost.actions.resuming import what_comes_next
from feedhost.actions.status import held_notice, of_feed
from feedhost.chat.network import Line, Rights
from feedhost.commands.everyone import in_lines
from feedhost.commands.table import Call, Declined, Mistyped, Reply, command
from feedhost.delivery.redaction import RoomView
from feedhost.delivery.render import feed_title
from feedhost.language import _
from feedhost.net.exchange import FetchError
from feedhost.net.urls import redact
from feedhost.problems import FeedhostError
from feedhost.room import CONSOLE
from feedhost.store.content import ended
from feedhost.store.content.feeds import ASKED
from feedhost.store.engine.database import StoreError
from feedhost.wording import counted, joined

MOST_OFFERS = 9


@command("URL [NAME]", Rights.OPERATOR)
async def subscribe(call: Call) -> Reply:
    """Announce a feed's new items here. A site's address is enough, and mix:NAME follows a mix.
    The name or address of a feed that was unsubscribed lately brings it back as it was.
    Example: subscribe https://lwn.net/headlines/rss lwn
    """
    address, name = call.words(1, 2)
    if "://" in name and "://" not in address:  # as Limnoria has it
        address, name = name, address
    numbered = {str(n): offer.url for n, offer in enumerate(call.conversation.offers, 1)}
    at_terminal = call.message.network == CONSOLE
    try:
        made, resumed = await subscribing.subscribe_or_resume(
            call.core,
            call.room,
            numbered.get(address, address),
            trusted=at_terminal and address not in numbered,
            name=name or None,
            most=None if at_terminal else call.core.config.announce.max_subscriptions,
            by_owner=call.message.rights >= Rights.OWNER,
        )
    except SeveralFeeds as several:
        offers = call.conversation.offers = several.offers[:MOST_OFFERS]
        choices = [
            f"{number}: {(offer.title or '')[:60]} {redact(offer.url)}"
            for number, offer in enumerate(offers, 1)
        ]
        heading = _("That page has several feeds; choose with {prefix}subscribe N.")
        return in_lines(heading.format(prefix=call.prefix), choices)
    except subscribing.AlreadySubscribed as error:
        raise Declined(error.problem) from None
    shown = (await call.core.store.read(RoomView, made)).source
    facts = {"title": feed_title(shown), "name": made.name}
    if resumed:
        again = _("Subscribed to {title} again as {name}, with its settings and history.")
        return joined([again.format(**facts), what_comes_next(made, call.core.now())])
    return _("Subscribed to {title} as {name}. New items will be announced.").format(**facts)


@command("NAME", Rights.OPERATOR)
async def unsubscribe(call: Call) -> Reply:
    """Stop following a feed here. Example: unsubscribe lwn"""
    (name,) = call.words(1, 1)

    def write(conn: Connection) -> str:
        gone = one_named(conn, call.room, name)
        lists.unsubscribe(conn, [gone], call.core.now(), by_room=call.message.rights < Rights.OWNER)
        return counted(
            "Unsubscribed from {name}. To undo that within {count} day: {command}",
            "Unsubscribed from {name}. To undo that within {count} days: {command}",
            ended.UNDO_DAYS,
            name=gone.name,
            command=f"{call.prefix}subscribe {gone.name}",
        )

    return await call.core.store.write(write)


@command("NAME [QUERY|off]", Rights.OPERATOR)
async def filter_(call: Call) -> Reply:
    """Announce only the items that match a query, as for search, or a /regex/.
    Example: filter lwn kernel OR rust -title:/^\\[\\$\\]/
    """
    name, query = call.words(1, 2, rest=True)
    return await _set_filter(call, name, query)


async def _set_filter(call: Call, name: str, query: str) -> str:
    store = call.core.store
    changed = await store.write(
        lambda conn: subscription_settings.set_filter(conn, one_named(conn, call.room, name), query)
    )
    return await store.search([f"filter {call.room}"], subscription_settings.try_filter, changed)


@command("NAME [KEY VALUE]", Rights.OPERATOR)
async def set_(call: Call) -> Reply:
    """Show or change a feed's settings: name, title, url, header (NAME: VALUE), template,
    interval, digest (hourly, daily, off), and announce, edits, notice and private (on, off).
    The name all stands for every feed here.
    Example: set lwn template $bold$title$bold $link
    """
    name, key, value = call.words(1, 3, rest=True)
    config = call.core.config
    floor = subscription_settings.floor(config)
    if await call.core.store.read(subscription_settings.means_all, call.room, name):
        try:
            return await call.core.store.write(
                subscription_settings.set_all, call.room, key, value, config, call.core.now(), floor
            )
        except FeedhostError as error:
            raise Mistyped(error.problem, "set all digest daily") from None
    if key.lower() == "filter":  # it is listed among the settings
        return await _set_filter(call, name, value)
    if key.lower() in subscription_settings.ADDRESS_KEYS:
        return await _change_address(call, name, key.lower(), value)

    def write(conn: Connection) -> str | Line:
        chosen = one_named(conn, call.room, name)
        if not key:
            return f"{chosen.name}: {subscription_settings.describe(conn, chosen)}"
        try:
            return subscription_settings.set_option(
                conn, chosen, key, value, config, call.core.now(), floor
            )
        except FeedhostError as error:
            raise Mistyped(
                error.problem, f"set {chosen.name} {subscription_settings.example(key)}"
            ) from None

    return await call.core.store.write(write)


async def _change_address(call: Call, name: str, key: str, value: str) -> str:
    chosen = await call.core.store.read(one_named, call.room, name)
    try:
        changed = await changing.change_address(
            call.core,
            [chosen],
            changing.wish_of(key, value),
            trusted=call.message.network == CONSOLE,
            by_owner=call.message.rights >= Rights.OWNER,
        )
    except (FetchError, StoreError):
        raise
    except FeedhostError as error:
        example = "https://example.org/feed" if key == "url" else "X-Api-Key: secret"
        raise Mistyped(error.problem, f"set {chosen.name} {key} {example}") from None
    return changed.text


@command("NAME", Rights.OPERATOR)
async def refresh(call: Call) -> Reply:
    """Fetch a feed now. Example: refresh lwn"""
    (name,) = call.words(1, 1)
    core = call.core
    chosen = await core.store.read(one_named, call.room, name)
    if chosen.is_mix:
        raise Declined("digests.mix_not_fetched")
    await core.poller.refresh([chosen.feed_id])

    def report(conn: Connection) -> str:
        (listed,) = lists.listing(conn, [chosen])
        waiting = [listed.feed] if listed.feed.due_at == ASKED else []
        return held_notice(conn, waiting, core.now()) or of_feed(conn, listed, core.now())

    return await core.store.read(report)


COMMANDS = (subscribe, unsubscribe, filter_, set_, refresh)
