"""Commands that manage the web reader's accounts."""

import sys
import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import click

from feedhost.cli import context

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from feedhost.store.readers.users import User

_admin_option = click.option("--admin", is_flag=True, help="Also runs rooms, plugins and accounts.")
_force_option = click.option("--force", is_flag=True, help="Even if no admin can log in after it.")


@click.group()
def user() -> None:
    """Manage the web reader's accounts."""


@user.command()
@click.argument("name")
@_admin_option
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
    """Set a password, and log the account out everywhere, apps too."""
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
@_admin_option
def invite(name: str, admin: bool) -> None:
    """Make an account, and print a one-time link with which its user chooses a password."""
    from feedhost.actions import user_management

    address = _web_address()
    with context.transaction(writing=True) as conn:
        made = user_management.invite(conn, name, time.time(), admin=admin)
    click.echo(made.url(address))
    click.echo(made.advice, err=True)


@user.command()
@click.argument("name")
def reset(name: str) -> None:
    """Void a password, log the account out, and print a one-time link to choose another."""
    from feedhost.actions import accounts, user_management
    from feedhost.store.readers import users

    address = _web_address()
    with context.transaction(writing=True) as conn:
        made = user_management.reset(conn, accounts.existing(conn, name), time.time())
        users.forget_tries(conn)
    click.echo(made.url(address))
    click.echo(made.advice, err=True)


@user.command()
@click.argument("name")
@_force_option
def bar(name: str, force: bool) -> None:
    """Log an account out, and keep it out. It loses nothing."""
    from feedhost.actions import user_management

    _change(name, partial(user_management.bar, force=force))


@user.command()
@click.argument("name")
def unbar(name: str) -> None:
    """Let a barred account log in again."""
    from feedhost.actions import user_management

    _change(name, user_management.unbar)


@user.command()
@click.argument("name")
def promote(name: str) -> None:
    """Make an account an admin's."""
    from feedhost.actions import user_management

    _change(name, user_management.promote)


@user.command()
@click.argument("name")
@_force_option
def demote(name: str, force: bool) -> None:
    """Make an admin's account a plain one."""
    from feedhost.actions import user_management

    _change(name, partial(user_management.demote, force=force))


@user.command()
@click.argument("name")
@click.argument("identity")
@_force_option
def link(name: str, identity: str, force: bool) -> None:
    """Have an identity in chat, or at the OpenID provider, open this account.

    IDENTITY is like libera/account:alice, work/alice@example.org or oidc:ISSUER#SUBJECT; `off`
    removes all those in chat.
    """
    from feedhost.actions import user_management

    config, wanted = context.config(), None if identity.lower() == "off" else identity
    _change(name, partial(user_management.link, config=config, typed=wanted, force=force))


@user.command()
@click.argument("name")
@click.argument("identity")
@_force_option
def unlink(name: str, identity: str, force: bool) -> None:
    """Take an identity, as `user list` shows it, from an account."""
    from feedhost.actions import user_management

    _change(name, partial(user_management.unlink, identity=identity, force=force))


@user.command()
@click.argument("name")
@_force_option
def remove(name: str, force: bool) -> None:
    """Remove an account, with its subscriptions, flags and mixes."""
    from feedhost.actions import user_management

    context.print_text(context.with_core(lambda core: user_management.remove(core, name, force)))


@user.command()
@click.argument("name")
@click.argument("label", default="")
def token(name: str, label: str) -> None:
    """Print a new token, which an app uses in place of the password.

    LABEL says what it is for, such as "phone".
    """
    from feedhost.actions import accounts, app_tokens

    with context.transaction(writing=True) as conn:
        made = app_tokens.make(conn, accounts.existing(conn, name), label, time.time())
    click.echo(made)


@user.command()
@click.argument("name")
@context.json_option
def tokens(name: str, as_json: bool) -> None:
    """List an account's app tokens."""
    from feedhost.actions import accounts
    from feedhost.formats.dates import format_date
    from feedhost.store.readers import app_tokens

    with context.transaction() as conn:
        known = app_tokens.of_user(conn, accounts.existing(conn, name).id)
    rows = [
        (t.label, format_date(int(t.made_at)), format_date(int(t.used_at)) if t.used_at else None)
        for t in known
    ]
    if as_json:
        for label, made, used in rows:
            context.print_json({"label": label, "made": made, "used": used})
    elif rows:
        table = [[label, made, used or "never"] for label, made, used in rows]
        context.print_table(["LABEL", "MADE", "LAST USED"], table)
    else:
        click.echo(f"There are no tokens yet: `feedhost user token {name}`.", err=True)


@user.command()
@click.argument("name")
@click.argument("label")
def revoke(name: str, label: str) -> None:
    """End an app token."""
    from feedhost.actions import accounts, app_tokens

    with context.transaction(writing=True) as conn:
        app_tokens.revoke(conn, accounts.existing(conn, name), label)
    context.print_text(f"Revoked {label}.")


@user.command("list")
@context.json_option
def list_(as_json: bool) -> None:
    """List the accounts."""
    from feedhost.actions import user_management

    with context.transaction() as conn:
        known = user_management.listing(conn, time.time())
    if as_json:
        for each in known:
            u = each.user
            context.print_json(
                {
                    "name": u.name,
                    "admin": u.admin,
                    "feeds": each.feeds,
                    "chat": next(iter(each.chat), None),
                }
                | ({"identities": each.identity_names} if each.identities else {})
                | ({"state": each.state} if each.state else {})
            )
    elif known:
        rows = [[a.user.name, a.role, str(a.feeds), " ".join(a.identity_names)] for a in known]
        context.print_table(["NAME", "ROLE", "FEEDS", "IDENTITIES"], rows)
    else:
        click.echo("There are no users yet: `feedhost user add NAME --admin`.", err=True)


def _change(name: str, change: "Callable[[Connection, User], str]") -> None:
    from feedhost.actions import accounts

    with context.transaction(writing=True) as conn:
        outcome = change(conn, accounts.existing(conn, name))
    context.print_text(outcome)


def _web_address() -> str:
    from feedhost.actions import accounts
    from feedhost.problems import FeedhostError

    config = context.config()
    if address := accounts.web_address(config):
        return address
    raise FeedhostError("accounts.no_web_address")


def _new_password() -> str:
    if sys.stdin.isatty():
        return str(click.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
    return sys.stdin.buffer.readline().decode("utf-8-sig", "replace").rstrip("\r\n")


COMMANDS = (user,)
