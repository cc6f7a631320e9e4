"""The command line. Modules here import the rest inside their commands, so --help is instant."""

import os
import sys
from pathlib import Path

import click

from feedhost import __version__
from feedhost.cli import (
    data,
    feeds,
    garbage,
    importing,
    items,
    mixes,
    plugins,
    publish,
    rooms,
    running,
    setup,
    users,
    why,
)


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.option(
    "--home",
    type=click.Path(path_type=Path, file_okay=False),
    envvar="FEEDHOST_HOME",
    show_envvar=True,
    help="The folder of the config, the database and the plugins.",
)
@click.version_option(__version__, message="feedhost %(version)s")
@click.pass_context
def feedhost(context: click.Context, home: Path | None) -> None:
    """A feed daemon for IRC channels, XMPP rooms and the web.

    \b
    Start with:
      feedhost run --join 'ircs://irc.libera.chat/#room' --feed https://lwn.net/headlines/rss
    """
    context.obj = home


for _command in (
    *running.COMMANDS,
    *feeds.COMMANDS,
    *importing.COMMANDS,
    *rooms.COMMANDS,
    *setup.COMMANDS,
    *items.COMMANDS,
    *why.COMMANDS,
    *data.COMMANDS,
    *users.COMMANDS,
    *mixes.COMMANDS,
    *plugins.COMMANDS,
    *publish.COMMANDS,
):
    feedhost.add_command(_command)


def main() -> None:
    garbage.begin_imports()
    try:
        feedhost(prog_name="feedhost")
    except Exception as error:
        from feedhost.problems import FeedhostError

        if isinstance(error, OSError) and error.filename:
            sys.exit(f"feedhost: {os.fsdecode(error.filename)}: {error.strerror}")
        if isinstance(error, FeedhostError):
            sys.exit(f"feedhost: {error}")
        raise
