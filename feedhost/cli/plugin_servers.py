"""`feedhost plugin trust`, `distrust` and `servers`"""

from contextlib import suppress

import click

from feedhost.cli import context


@click.command()
@click.argument("url")
@click.option("--fingerprint", metavar="sha256:HEX", help="From its publisher. Without it, we ask.")
def trust(url: str, fingerprint: str | None) -> None:
    """Add an update server, whose plugins can then be installed by name."""
    from feedhost.actions import plugin_servers
    from feedhost.problems import FeedhostError

    source, names = context.with_core(lambda core: plugin_servers.look_at(core, url, fingerprint))
    if fingerprint is None:
        context.print_text(f"{source.shown} has the fingerprint {source.fingerprint}")
        agreed = False
        with suppress(click.Abort):
            agreed = click.confirm("Is that the one that its publisher gave you?")
        if not agreed:
            raise FeedhostError(
                "plugins.needs_fingerprint", url=source.shown, found=source.fingerprint
            )
    with context.transaction(writing=True) as conn:
        plugin_servers.trust(conn, context.config(), source)
    context.print_text(f"Trusted {source.shown}. It offers: {', '.join(names) or 'nothing yet'}")


@click.command()
@click.argument("url")
def distrust(url: str) -> None:
    """Remove an update server. Its plugins stay installed, without updates."""
    from feedhost.actions import plugin_servers

    with context.transaction(writing=True) as conn:
        done = plugin_servers.distrust(conn, context.config(), url)
    context.print_text(done)


@click.command()
@context.json_option
def servers(as_json: bool) -> None:
    """Show the trusted update servers."""
    from feedhost.actions import plugin_servers

    with context.transaction() as conn:
        found = plugin_servers.listing(conn, context.config())
    if as_json:
        for each in found:
            context.print_json(each)
    elif found:
        rows = [
            [
                *(each.url, "[updates]" if each.in_config else "plugin trust"),
                *(each.fingerprint or "-", ", ".join(each.plugins) or "-"),
            ]
            for each in found
        ]
        context.print_table(["URL", "TRUSTED BY", "FINGERPRINT", "INSTALLED"], rows)
    else:
        click.echo("No update server is trusted. See: feedhost plugin trust --help")


COMMANDS = (trust, distrust, servers)
