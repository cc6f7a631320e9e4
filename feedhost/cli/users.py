"""Commands that manage the web reader's accounts."""

import sys
import time

import click

from feedhost.cli import context


@click.group()
def user() -> None:
    """Manage the web reader's accounts."""


@user.command()
@click.argument("name")
@click.option("--admin", is_flag=True, help="Also sees rooms and plugins.")
def add(name: str, admin: bool) -> None:
    """Make an account. The password is asked for, or read from standard input."""
    from feedhost.actions import accounts
    from feedhost.room import CONSOLE_ROOM

    with context.transaction() as conn:
        accounts.unused_name(conn, name)
    hashed = accounts.hash_password(_new_password())
    with context.transaction(writing=True) as conn:
        made = accounts.add_user(conn, name, hashed, admin=admin)
    own = ", who reads the feeds that `feedhost add` adds" if made.room == CONSOLE_ROOM else ""
    click.echo(f"Added the {'admin' if admin else 'user'} {made.name}{own}.")


@user.command()
@click.argument("name")
def passwd(name: str) -> None:
    """Set a password, and log the account out everywhere."""
    from feedhost.actions import accounts
    from feedhost.store.readers import users

    with context.transaction() as conn:
        accounts.existing(conn, name)
    hashed = accounts.hash_password(_new_password())
    with context.transaction(writing=True) as conn:
        found = accounts.existing(conn, name)
        accounts.set_password(conn, found, hashed)
        users.forget_tries(conn)  # whoever needs this has probably been guessing
    click.echo(f"Changed the password of {found.name}.")


@user.command()
@click.argument("name")
@click.argument("identity")
def link(name: str, identity: str) -> None:
    """Have `login` in chat open this account.

    IDENTITY is like libera/account:alice or work/alice@example.org; `off` removes it.
    """
    from feedhost.actions import accounts

    with context.transaction(writing=True) as conn:
        found = accounts.existing(conn, name)
        accounts.link_identity(
            conn, context.config(), found, None if identity == "off" else identity
        )
    who = "Nobody" if identity == "off" else identity
    context.print_text(f"{who} can log in as {found.name} from chat.")


@user.command()
@click.argument("name")
def remove(name: str) -> None:
    """Remove an account, with its subscriptions, flags and mixes."""
    from feedhost.actions import accounts, user_feeds

    with context.transaction() as conn:
        found = accounts.existing(conn, name)
        feed_ids = accounts.own_feed_ids(conn, found)
    if feed_ids:  # in batches, so that a daemon's writes get in between
        context.with_core(lambda core: user_feeds.unsubscribe(core, found.room, feed_ids))
    with context.transaction(writing=True) as conn:
        found = accounts.existing(conn, name)
        accounts.remove_user(conn, found, time.time())
    click.echo(f"Removed {found.name}.")
    if found.identity:
        context.print_text(
            f"{found.identity} cannot log in from chat until `feedhost user link` names it."
        )


@user.command("list")
@context.json_option
def list_(as_json: bool) -> None:
    """List the accounts."""
    from feedhost.store.announcing import subscriptions
    from feedhost.store.readers import users

    with context.transaction() as conn:
        known = [
            (each, len(subscriptions.feed_ids(conn, each.room))) for each in users.everyone(conn)
        ]
    if as_json:
        for each, feeds in known:
            context.print_json(
                {"name": each.name, "admin": each.admin, "feeds": feeds, "chat": each.identity}
            )
    elif known:
        rows = [
            [u.name, "admin" if u.admin else "user", str(n), u.identity or ""] for u, n in known
        ]
        context.print_table(["NAME", "ROLE", "FEEDS", "CHAT"], rows)
    else:
        click.echo("There are no users yet: `feedhost user add NAME --admin`.", err=True)


def _new_password() -> str:
    if sys.stdin.isatty():
        return str(click.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
    return sys.stdin.buffer.readline().decode("utf-8-sig", "replace").rstrip("\r\n")


COMMANDS = (user,)
