"""Commands that manage mixes."""

import time
from typing import TYPE_CHECKING

import click

from feedhost.cli import context

if TYPE_CHECKING:
    from feedhost.actions.core import Core
    from feedhost.store.readers.mixes import Mix


@click.group()
def mix() -> None:
    """Merge feeds into one page and feed, which others can follow."""


@mix.command()
@click.argument("name")
@click.argument("feeds", nargs=-1, metavar="FEED...")
@click.option("--public/--private", default=None, help="Who may read it.  [default: private]")
@click.option("--title", help="[default: its name]")
@click.option("--query", help="Only the items that match.")
@click.option("--cap", type=int, help="The most items from one feed.  [default: 20]")
def add(name: str, feeds: tuple[str, ...], **options: object) -> None:
    """Make a mix, or add to and change one. Each FEED is a feed's name or an address."""
    from msgspec.structs import replace

    from feedhost.actions import mixing
    from feedhost.actions.naming import named
    from feedhost.cli.english import plural
    from feedhost.problems import FeedhostError
    from feedhost.store.announcing import subscriptions
    from feedhost.store.readers import mixes

    names: dict[int, str] = {}
    addresses = []
    with context.transaction() as conn:
        before = mixes.get(conn, name.lower())
        given = {key: value for key, value in options.items() if value is not None}
        wanted = mixing.checked(
            replace(before or mixes.Mix(name, ""), **given), before.query if before else None
        )
        for feed in feeds:
            try:
                names |= {each.feed_id: each.name for each in named(conn, None, feed)}
            except FeedhostError:
                if not set(feed) & set(".:"):
                    raise
                addresses.append(feed)
    if addresses:
        context.with_core(lambda core: _follow(core, wanted, addresses))
    with context.transaction(writing=True) as conn:
        names |= {each.feed_id: each.name for each in subscriptions.in_room(conn, wanted.room)}
        mixing.save(conn, wanted, names, time.time())
    done = "Changed" if before else "Made"
    click.echo(f"{done} the mix {wanted.name}, of {plural(len(names), 'feed')}: {_where(wanted)}")


async def _follow(core: "Core", wanted: "Mix", addresses: list[str]) -> None:
    """All of them or none, so that a mistyped address leaves no half of a mix behind."""
    from contextlib import suppress

    from feedhost.actions.lists import unsubscribe
    from feedhost.actions.subscribing import AlreadySubscribed, subscribe

    made = []
    try:
        for address in addresses:
            with suppress(AlreadySubscribed):
                made.append(await subscribe(core, wanted.room, address, trusted=True))
    except BaseException:
        await core.store.write(unsubscribe, made, core.now())
        raise


@mix.command()
@click.argument("name")
@click.argument("feeds", nargs=-1, metavar="[FEED]...")
def remove(name: str, feeds: tuple[str, ...]) -> None:
    """Remove a mix, or only these feeds from it."""
    from feedhost.actions import lists, mixing
    from feedhost.actions.naming import one_named

    with context.transaction(writing=True) as conn:
        found = mixing.existing(conn, name)
        going = [one_named(conn, found.room, feed) for feed in feeds]
        if going:
            lists.unsubscribe(conn, going, time.time())
        else:
            mixing.remove(conn, found, time.time())
    what = f"{', '.join(each.name for each in going)} from " if going else ""
    context.print_text(f"Removed {what}the mix {found.name}.")


@mix.command("list")
@context.json_option
def list_(as_json: bool) -> None:
    """List the mixes."""
    from feedhost.store.announcing import subscriptions
    from feedhost.store.readers import mixes

    with context.transaction() as conn:
        known = [
            (each, [feed.name for feed in subscriptions.in_room(conn, each.room)])
            for each in mixes.every(conn)
        ]
    if as_json:
        for each, feeds in known:
            fields = ("name", "title", "public", "query", "cap")
            context.print_json({name: getattr(each, name) for name in fields} | {"feeds": feeds})
    elif known:
        rows = [[each.name, each.title, _where(each), " ".join(feeds)] for each, feeds in known]
        context.print_table(["NAME", "TITLE", "ADDRESS", "FEEDS"], rows)
    else:
        click.echo("There are no mixes yet: `feedhost mix add NAME FEED...`.", err=True)


def _where(mix: "Mix") -> str:
    from feedhost.actions.accounts import web_address

    return f"{web_address(context.config())}/mix/{mix.name}{'' if mix.public else ' (private)'}"


COMMANDS = (mix,)
