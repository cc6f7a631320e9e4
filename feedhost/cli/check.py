"""`feedhost check`"""

import sys
import time
from typing import TYPE_CHECKING

import click

from feedhost.cli import context

if TYPE_CHECKING:
    from feedhost.actions.core import Core
    from feedhost.config import Config


@click.command()
@click.option("--connect", is_flag=True, help="Also sign in and join each room, saying nothing.")
def check(connect: bool) -> None:
    """Validate feedhost.toml, and the settings of plugins."""
    from feedhost.chat.kinds import KINDS, scheme_of

    path, config = context.home().config, context.config()
    configures_plugins = _check_plugins(config)
    if not path.exists():
        click.echo(f"There is no {path}, so the defaults apply. `feedhost init` writes one.")
        return
    if connect and (config.chat or config.web.oidc):
        from feedhost.service.steady_reactor import install_reactor

        install_reactor()
        sys.exit(not context.with_core(_connect))
    asks_plugins = configures_plugins or any(
        scheme_of(chat) not in KINDS for chat in config.chat.values()
    )

    async def ask(core: "Core") -> list[str]:
        if asks_plugins:
            await _ask_plugins(core)
        return (await _try_provider(core))[1]

    about_provider = context.with_core(ask) if asks_plugins or config.web.oidc else []
    click.echo(f"{path} is valid.")
    if connect:
        click.echo("It names no chat network to connect to.")
    _list_networks(config)
    for line in about_provider:  # A provider that is down must not fail `systemctl reload`.
        context.print_text(line)


def _check_plugins(config: "Config") -> bool:
    """Returns whether the config has settings for one that is installed."""
    from feedhost.actions import plugin_permissions, plugin_settings
    from feedhost.problems import Problem
    from feedhost.store.engine.database import StoreError
    from feedhost.store.plugins import installs
    from feedhost.store.plugins.existing import existing_database
    from feedhost.updates import setups

    mistakes, notes = [], plugin_permissions.confinement_notes(None)
    installed = {}
    try:
        with existing_database(context.home(), config.database) as conn:
            found = plugin_settings.check(conn, config)
            notes = [*plugin_permissions.confinement_notes(conn), *found.notes]
            installed = installs.everything(conn) if conn else {}
        mistakes = [*found.mistakes, *found.doubts]
    except StoreError as error:
        notes.append(Problem("plugins.not_checked", cause=error.problem))
    for note in notes:
        context.print_text(str(note))
    setups.refuse(mistakes)
    return bool(installed.keys() & config.plugins)


def _list_networks(config: "Config") -> None:
    for name, chat in config.chat.items():
        rooms = ", ".join(room.partition(" ")[0] for room in chat.rooms) or "no rooms"
        click.echo(f"{name}: {rooms}" + ("" if chat.owners else " (no owners)"))


async def _ask_plugins(core: "Core") -> None:
    from feedhost.updates import setups

    core.networks.kinds.check(core.config)
    setups.refuse(await core.installer.self_check(core.config, core.config.plugins))


async def _try_provider(core: "Core") -> tuple[bool, list[str]]:
    """Whether single sign-on can work, and what to say about it."""
    if not (settings := core.config.web.oidc):
        return True, []
    from feedhost.actions import accounts, sign_on
    from feedhost.net.openid import Provider
    from feedhost.problems import FeedhostError

    provider, lines = Provider(core.reactor, core.fetcher.client, settings), []
    try:
        if not (address := accounts.web_address(core.config)):
            raise FeedhostError("sign_on.no_address")
        lines.append(f"web.oidc: register the redirect address {address}{sign_on.CALLBACK}")
        scopes = " ".join(provider.scopes(await provider.discover()))
    except FeedhostError as error:
        return False, [*lines, f"web.oidc: nobody can log in this way: {error}"]
    client = "the client needs" if settings.client_secret else "the client, with no secret, needs"
    return True, [*lines, f"web.oidc: {settings.issuer} answers; {client} the scopes {scopes}"]


async def _connect(core: "Core") -> bool:
    from feedhost.actions import status
    from feedhost.delivery.memberships import wanted_rooms
    from feedhost.problems import FeedhostError
    from feedhost.service.chat_check import check_chat
    from feedhost.store.announcing import rooms

    await _ask_plugins(core)
    click.echo(f"{core.home.config} is valid.")
    provider_works, lines = await _try_provider(core)
    for line in lines:
        context.print_text(line)
    if not core.config.chat:
        return provider_works
    if (await core.store.read(status.overview, core.home, time.time())).running:
        raise FeedhostError("chat.daemon_is_connected")
    findings = await check_chat(
        core, wanted_rooms(core.config, await core.store.read(rooms.stored))
    )
    for finding in findings:
        context.print_text(f"{finding.place}: {finding.text}")
    return provider_works and all(finding.is_good for finding in findings)
