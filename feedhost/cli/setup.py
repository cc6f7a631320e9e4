"""`feedhost dump` and `feedhost apply`"""

import os
import sys
import time
from pathlib import Path
from typing import IO, TYPE_CHECKING

import click

from feedhost.cli import context

if TYPE_CHECKING:
    from feedhost.actions.setup.applying import Report

_MOST_KEPT_SHOWN = 20
_MOST_MISTAKES_SHOWN = 1000


@click.command()
@click.option(
    "--secrets",
    type=click.Path(path_type=Path, dir_okay=False),
    metavar="FILE",
    help="Also write the variables that it refers to into this new file, for a shell to read.",
)
def dump(secrets: Path | None) -> None:
    """Print the rooms, feeds, mixes and plugins as TOML, without their secrets."""
    import shlex

    from feedhost.actions.setup import dumping

    with context.transaction() as conn:
        text, variables = dumping.dump(conn, context.config(), time.time())
    if secrets:
        lines = (f"export {name}={shlex.quote(value)}\n" for name, value in variables.items())
        with os.fdopen(os.open(secrets, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write("".join(lines).encode())
    click.echo(text.encode(), nl=False)


@click.command()
@click.argument("file", type=click.File("rb"))
@click.option("--dry-run", is_flag=True, help="Only show what would change.")
@click.option("--prune", is_flag=True, help="Also remove what the file leaves out.")
def apply(file: IO[bytes], dry_run: bool, prune: bool) -> None:
    """Make the setup match a file such as `dump` prints, and show the difference."""
    from feedhost.actions.setup import applying
    from feedhost.actions.setup.reading import MAX_FILE_BYTES, Refused, SetupFile
    from feedhost.actions.setup.references import Secrets
    from feedhost.cli.english import plural

    try:
        secrets = Secrets(Path(file.name).parent, os.environ)
        setup = SetupFile(file.name, file.read(MAX_FILE_BYTES + 1), secrets)
        report = context.with_core(
            lambda core: applying.apply(core, setup, _show, prune=prune, dry_run=dry_run)
        )
    except Refused as refused:
        for problem in refused.problems[:_MOST_MISTAKES_SHOWN]:
            context.print_text(f"feedhost: {problem}", err=True)
        sys.exit(f"feedhost: {plural(len(refused.problems), 'mistake')}, so nothing was changed")
    changes = plural(len(report.changes), "change")
    done = f"Would make {changes}; this was a dry run." if dry_run else f"Made {changes}."
    click.echo(done if report.changes else "No changes.")


def _show(report: "Report") -> None:
    from feedhost.chat.text import clean

    for warning in report.warnings:
        context.print_text(f"warning: {warning}", err=True)
    if report.kept:
        click.echo("Kept, though the file leaves them out; --prune removes them:", err=True)
        for line in report.kept[:_MOST_KEPT_SHOWN]:
            context.print_text(" " + line.removeprefix("-"), err=True)
        if (rest := len(report.kept) - _MOST_KEPT_SHOWN) > 0:
            click.echo(f"  and {rest:,} more, which --prune --dry-run shows", err=True)
    if report.changes:
        click.echo("\n".join(map(clean, report.changes)))


COMMANDS = (dump, apply)
