"""Commands that look after the database."""

from contextlib import closing
from pathlib import Path

import click

from feedhost.cli import context

_file = click.argument("file", type=click.Path(path_type=Path, dir_okay=False))


@click.command()
@_file
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
def backup(file: Path, force: bool) -> None:
    """Copy the database, feedhost.toml and the files that it names to FILE.

    The daemon may be running."""
    from feedhost.config import carrying
    from feedhost.problems import FeedhostError
    from feedhost.store.engine.database import Database
    from feedhost.store.maintenance.backup import back_up

    home, path = context.home(), file.resolve()
    if path.parent == home.path.resolve() and path.name.startswith(home.database.name):
        raise FeedhostError("cli.backup_named_as_database", file=file)
    if path.exists() and not path.is_file():
        raise FeedhostError("cli.backup_not_regular", file=file)
    if path.exists() and path.stat().st_size and not force:
        raise FeedhostError("cli.backup_exists", file=file)
    with closing(Database(home, context.config().database)) as database:
        back_up(database, path, carrying.gather(home))
    click.echo(f"Backed up {_contents()} to {file}")


@click.command()
@_file
def restore(file: Path) -> None:
    """Replace the database with a backup, keeping a copy of the present one.

    A home that has no feedhost.toml gets the backup's, with the files that it names.
    """
    from feedhost.store.maintenance import restoring
    from feedhost.store.readers import users

    home = context.home()
    done = restoring.restore(home, context.config().database, file)
    click.echo(f"Restored {_contents()} from {file}")
    if done.files == home.path:
        click.echo(f"Restored {home.config} and the files that it names")
    elif done.files:
        click.echo(f"{home.config} is kept. The backup's differs, and is in {done.files}")
    if done.left_postgres:
        click.echo(
            "Its `database` is commented out, so this home runs on SQLite. To return to an empty "
            "PostgreSQL, take the # away and run: feedhost move-to-postgres"
        )
    with context.transaction() as conn:
        if users.everyone(conn):
            click.echo(
                "Passwords, logins and app tokens are the backup's, even those that were ended "
                "since. To end an account's again: feedhost user reset NAME"
            )
    if done.old:
        click.echo(f"What the database held before is in {done.old}")


@click.command("move-to-postgres")
def move_to_postgres() -> None:
    """Copy this home's SQLite database to the PostgreSQL that feedhost.toml names."""
    from feedhost.store.maintenance import restoring

    home = context.home()
    restoring.move_to_postgres(home, context.config().database)
    click.echo(f"Moved {_contents()} to PostgreSQL. {home.database} is no longer used.")


def _contents() -> str:
    from sqlalchemy import func, select

    from feedhost.cli.english import plural
    from feedhost.store.schema.feeds import feeds, items

    with context.transaction() as conn:
        return " and ".join(
            plural(conn.execute(select(func.count()).select_from(table)).scalar_one(), noun)
            for table, noun in ((feeds, "feed"), (items, "item"))
        )


COMMANDS = (backup, restore, move_to_postgres)
