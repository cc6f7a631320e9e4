"""`feedhost plugin set`, `unset`, `allow` and `deny`"""

import sys

import click

from feedhost.cli import context


@click.command("set", context_settings=context.TEXT_FOLLOWS)
@click.argument("name")
@click.argument("key")
@click.argument("value", required=False)
def set_(name: str, key: str, value: str | None) -> None:
    """Change a setting, or with TABLE.NAME one entry of it. feedhost.toml wins.

    Without VALUE it is asked for, or read from standard input, so that a secret stays out of
    your shell's history.
    """
    from feedhost.actions import plugin_settings

    if value is None and sys.stdin.isatty():
        value = click.prompt(key, hide_input=True)
    elif value is None:
        value = sys.stdin.buffer.read().decode("utf-8-sig", "surrogateescape").strip("\r\n")
        if not value:
            raise click.UsageError("Give VALUE, or pass it on standard input.")
    typed = str(value)
    changed = context.with_core(lambda core: plugin_settings.set_(core, name, key, typed))
    context.print_text(str(changed))


@click.command()
@click.argument("name")
@click.argument("key")
def unset(name: str, key: str) -> None:
    """Take back a `plugin set`."""
    from feedhost.actions import plugin_settings

    context.print_text(str(context.with_core(lambda core: plugin_settings.unset(core, name, key))))


@click.command()
@click.argument("name")
@click.argument("permission")
def allow(name: str, permission: str) -> None:
    """Grant a plugin network, read:PATH, write:PATH or unconfined."""
    from feedhost.actions import plugin_permissions

    decided = context.with_core(
        lambda core: plugin_permissions.allow(core, name, permission, beyond_network=True)
    )
    context.print_text(str(decided))


@click.command()
@click.argument("name")
@click.argument("permission")
def deny(name: str, permission: str) -> None:
    """Withdraw a permission, even a declared one. Updates do not bring it back."""
    from feedhost.actions import plugin_permissions

    decided = context.with_core(lambda core: plugin_permissions.deny(core, name, permission))
    context.print_text(str(decided))


COMMANDS = (set_, unset, allow, deny)
