"""Commands that manage feeds."""

import shlex
import sys
import time
from collections.abc import Collection
from typing import TYPE_CHECKING

import click

from feedhost.cli import context

if TYPE_CHECKING:
    from feedhost.actions.core import Core
    from feedhost.room import Room

room_option = click.option("--room", "--to", "--from", metavar="ROOM", help="Only in this room.")
_header_option = click.option(
    "--header", "headers", multiple=True, metavar="'NAME: VALUE'", help="Send this too."
)


@click.command()
@click.argument("url")
@click.option("--name", help="What to call it.  [default: from its title]")
@click.option(
    "--to", "--room", "to", metavar="ROOM", help="NETWORK/NAME.  [default: this terminal]"
)
@_header_option
def add(url: str, name: str | None, to: str | None, headers: tuple[str, ...]) -> None:
    """Follow a feed, or the feed of a site.

    What it lists now counts as announced already. The name or address of a feed that was removed
    lately brings it back as it was.
    """
    from feedhost.actions.discovery import SeveralFeeds
    from feedhost.actions.resuming import room_that_had, what_came_back
    from feedhost.actions.rooms import make_reachable
    from feedhost.actions.subscribing import AlreadySubscribed, header_lines, subscribe_or_resume

    room = context.room(to or "console")
    if to is None and "/" not in url:
        with context.transaction() as conn:
            room = room_that_had(conn, url, time.time()) or room
    lines = header_lines(headers)

    async def work(core: "Core") -> str:
        core.networks.kinds.check_room(core.config, room)
        to_plugin = room.network in core.plugins.hooks.destinations
        if to_plugin:
            await core.plugins.hooks.check_destination(str(room))
        made, resumed = await subscribe_or_resume(
            core, room, url, trusted=True, name=name, headers=lines
        )
        if not to_plugin:
            warn(await core.store.write(make_reachable, core.config, room))
        if resumed:
            again = f"Added {made.title or 'the feed'} to {room} again as {made.name}"
            return f"{again}, {what_came_back(made, core.now())}"
        return f"Added {made.title or 'the feed'} to {room} as {made.name}."

    try:
        context.print_text(context.with_core(work))
    except AlreadySubscribed as known:
        context.print_text(f"{room} has that feed already, as {known.subscription.name}.")
    except SeveralFeeds as several:
        context.print_text(f"feedhost: {several} of these:", err=True)
        for offer in several.offers:
            context.print_text(f"  {offer.url}  {offer.title or ''}", err=True)
        sys.exit(1)


@click.command()
@click.argument("name")
@room_option
def remove(name: str, room: str | None) -> None:
    """Stop following a feed."""
    from feedhost.actions import lists
    from feedhost.actions.naming import of_one_feed
    from feedhost.store.content.ended import UNDO_DAYS

    with context.transaction(writing=True) as conn:
        found = of_one_feed(conn, context.room_if_given(room), name)
        lists.unsubscribe(conn, found, time.time())
        still = lists.mixes_with(conn, found)
    context.print_text(
        f"Removed {found[0].name} from {', '.join(str(each.room) for each in found)}."
    )
    to = " --to ROOM" if len(found) > 1 else f" --to {shlex.quote(room)}" if room else ""
    undo = f"feedhost add {shlex.quote(found[0].name)}{to}"
    context.print_text(f"To undo that within {UNDO_DAYS} days: {undo}", err=True)
    for mix in still:
        warn(f"the mix {mix} still has it; `feedhost mix remove {mix} NAME` takes a feed out")


@click.command()
@room_option
@context.json_option
def feeds(room: str | None, as_json: bool) -> None:
    """List the feeds."""
    from feedhost.actions import lists
    from feedhost.net.urls import without_password
    from feedhost.store.announcing import subscriptions

    with context.transaction() as conn:
        listing = lists.listing(conn, subscriptions.visible(conn, context.room_if_given(room)))
    by_feed: dict[tuple[int, str], list[lists.Listed]] = {}
    for each in listing:
        by_feed.setdefault((each.feed.id, each.subscription.name), []).append(each)
    rows = []
    for (_, name), (first, *others) in by_feed.items():
        feed, url = first.feed, without_password(first.feed.url)
        rooms = [str(each.subscription.room) for each in (first, *others)]
        if as_json:
            known = {
                "name": name,
                "url": url,
                "title": first.subscription.title,
                "items": first.items,
            }
            where = {"rooms": rooms, "folder": first.subscription.folder}
            context.print_json(known | {"error": str(feed.error) if feed.error else None} | where)
        problem = f"  ({feed.error})" if feed.error else ""
        rows.append([name, str(first.items), " ".join(rooms), url + problem])
    if rows and not as_json:
        context.print_table(["NAME", "ITEMS", "ROOMS", "URL"], rows)
    elif not as_json:
        there, to = (f" in {room}", f" --to '{room}'") if room else ("", "")
        context.print_text(f"There are no feeds{there} yet: `feedhost add URL{to}`.", err=True)


@click.command()
@click.argument("names", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Every feed, due or not.")
def refresh(names: tuple[str, ...], everything: bool) -> None:
    """Fetch the feeds that are due, or those named, and return when they are stored."""
    fetch_feeds(names=names, everything=everything)


def fetch_feeds(
    feed_ids: Collection[int] = (), names: Collection[str] = (), everything: bool = False
) -> None:
    import logging

    from feedhost.actions.naming import named
    from feedhost.actions.refreshing import Refreshed, refresh_feeds
    from feedhost.actions.status import held_notice
    from feedhost.cli.english import plural
    from feedhost.cli.progress import countdown
    from feedhost.plugin_host.after_store import AfterStoreQueues
    from feedhost.polling.deciding import describe

    async def work(core: "Core") -> Refreshed:
        ids = {each.feed_id for name in names for each in await core.store.read(named, None, name)}
        with countdown("Fetching") as remaining:
            done = await refresh_feeds(core, {*feed_ids, *ids} or None, not everything, remaining)
        await AfterStoreQueues(
            core.reactor, core.store, core.plugins, lambda feed: core.store.read(describe, feed)
        ).catch_up()
        return done

    logging.getLogger("feedhost.polling.poller").setLevel(logging.ERROR)  # failures follow below
    done = context.with_core(work)
    for feed in done.failed:
        context.print_text(f"failed: {feed.shown_url}: {feed.error}", err=True)
    chosen = everything or names or feed_ids
    hint = "" if done.fetched or chosen else " None was due; --all fetches every one."
    if done.held:
        with context.transaction() as conn:
            why = held_notice(conn, done.held, time.time())
        hint = f" {len(done.held):,} must wait. {why or ''}"
    news = f"{plural(done.new, 'new item')}, {len(done.failed):,} failed"
    click.echo(f"Fetched {plural(done.fetched, 'feed')}: {news}.{hint}".rstrip())


@click.command("filter", context_settings=context.TEXT_FOLLOWS)
@click.argument("name")
@click.argument("query", nargs=-1)
@room_option
def filter_(name: str, query: tuple[str, ...], room: str | None) -> None:
    """Announce only the items that match QUERY; `off` removes the filter."""
    _set_filter(name, " ".join(query), room)


def _set_filter(name: str, query: str, room: str | None) -> None:
    from feedhost.actions.naming import one_named
    from feedhost.actions.subscription_settings import set_filter, try_filter

    with context.transaction(writing=True) as conn:
        changed = set_filter(conn, one_named(conn, context.room_if_given(room), name), query)
    with context.transaction() as conn:
        context.print_text(try_filter(conn, changed))


@click.command("set", context_settings=context.TEXT_FOLLOWS)
@click.argument("name")
@click.argument("key", required=False)
@click.argument("value", nargs=-1)
@room_option
@_header_option
def set_(
    name: str, key: str | None, value: tuple[str, ...], room: str | None, headers: tuple[str, ...]
) -> None:
    """Show or change a subscription's settings.

    The keys are name, title, url, header, template, interval, digest, announce, edits, notice and
    private. --header goes with a new url. The NAME `all` stands for every feed of a room.
    """
    from feedhost.actions import subscription_settings as settings
    from feedhost.actions.naming import one_named

    key, text, where = (key or "").lower(), " ".join(value), context.room_if_given(room)
    if headers and key not in settings.ADDRESS_KEYS:
        raise click.UsageError("--header goes with the key url")
    with context.transaction() as conn:
        for_all = settings.means_all(conn, where, name)
    if key == "filter" and not for_all:  # it is listed among the settings
        _set_filter(name, text, room)
        return
    if key in settings.ADDRESS_KEYS and not for_all:
        _change_address(name, key, text, where, headers)
        return
    config, now = context.config(), time.time()
    with context.transaction(writing=True) as conn:
        if for_all:
            answer = settings.set_all(
                conn, settings.room_of_all(conn, where), key, text, config, now
            )
        else:
            chosen = one_named(conn, where, name, or_in_mix=key == "private")
            if key:
                answer = settings.set_option(conn, chosen, key, text, config, now).text
            else:
                answer = settings.describe(conn, chosen)
    context.print_text(answer)


def _change_address(
    name: str, key: str, text: str, room: "Room | None", headers: tuple[str, ...]
) -> None:
    from feedhost.actions.changing import change_address, wish_of
    from feedhost.actions.naming import of_one_feed

    wish = wish_of(key, text, headers)

    async def work(core: "Core") -> str:
        chosen = await core.store.read(of_one_feed, room, name)
        changed = await change_address(core, chosen, wish, trusted=True)
        return f"In {', '.join(str(each.room) for each in chosen)}, {changed.text}"

    context.print_text(context.with_core(work))


def warn(warning: str | None) -> None:
    if warning:
        click.echo(f"warning: {warning}", err=True)


def _alias(command: click.Command, name: str) -> click.Command:
    """Its name in chat."""
    return click.Command(
        name, callback=command.callback, params=command.params, help=command.help, hidden=True
    )


_ALIASES = _alias(add, "subscribe"), _alias(remove, "unsubscribe")
COMMANDS = (add, remove, feeds, refresh, filter_, set_, *_ALIASES)
