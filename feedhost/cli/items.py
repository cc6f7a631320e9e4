"""Commands that show items."""

import sys
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from feedhost.cli import context

if TYPE_CHECKING:
    from feedhost.actions.core import Core
    from feedhost.model import Document
    from feedhost.problems import FeedhostError

SEARCH_SECONDS = 30  # longer than in the daemon, since nobody waits for their turn here


@click.command(context_settings=context.TEXT_FOLLOWS)
@click.argument("query", nargs=-1, required=True)
@click.option("--limit", type=click.IntRange(1, 10**9), default=20, show_default=True, metavar="N")
@click.option("--room", metavar="ROOM", help="Only in this room's feeds.")
@context.json_option
def search(query: tuple[str, ...], limit: int, room: str | None, as_json: bool) -> None:
    """Search the stored items.

    A query takes words, "a phrase", prefix*, OR, -not, (groups), title:, author:, tag:, link:,
    feed:, after: and before:.
    """
    from feedhost.actions import search
    from feedhost.config.duration import spell

    where = context.room_if_given(room)
    with context.search_transaction() as conn:
        ids = search.search(conn, where, " ".join(query), limit, seconds=SEARCH_SECONDS)
        hits = search.hits(conn, where, ids)
    for hit in hits:
        entry = hit.item.entry
        if as_json:
            from feedhost.formats.dates import format_date
            from feedhost.formats.item_json import entry_json

            edited = hit.item.edited and format_date(hit.item.edited)
            context.print_json(entry_json(entry) | {"feed": hit.source.name, "edited": edited})
        else:
            age = (
                spell(time.time() - hit.item.date)
                + " ago"
                + (", updated" if hit.item.edited else "")
            )
            context.print_text(f"[{hit.source.name}] {entry.title} ({age}) {entry.link or ''}")
    if not (hits or as_json):
        click.echo("Nothing found.", err=True)


@click.command()
@click.argument("sources", nargs=-1, required=True, metavar="FILE_OR_URL...")
@click.option("--url", "base", metavar="BASE", help="The address to assume for a file.")
@click.option("--content-type", metavar="TYPE", help="The Content-Type to assume.")
@context.json_option
def parse(
    sources: tuple[str, ...], base: str | None, content_type: str | None, as_json: bool
) -> None:
    """Show what feedhost reads in a file or at a URL, and store nothing."""
    from feedhost.formats.dates import format_date
    from feedhost.model import Document

    failed = False
    for source, result in zip(sources, _read_all(sources, base, content_type), strict=True):
        if not isinstance(result, Document):
            from feedhost.net.urls import without_password

            failed = True
            context.print_text(f"feedhost: {without_password(source)}: {result}", err=True)
            if as_json:
                context.print_json({"error": str(result)})
        elif as_json:
            from feedhost.formats.item_json import entry_json

            entries = [entry_json(entry) for entry in result.entries]
            if result.unfinished:
                entries.append(entry_json(result.unfinished) | {"unfinished": True})
            context.print_json({"title": result.title, "link": result.link, "items": entries})
        else:
            context.print_text(f"{result.title or '(untitled)'} {result.link or ''}")
            for entry in filter(None, (*result.entries, result.unfinished)):
                day = format_date(entry.date)[:10] if entry.date else ""
                line = f"  {day:10} {entry.title or '(untitled)'} {entry.link or ''}"
                context.print_text(line + " (unfinished)" * (entry is result.unfinished))
    sys.exit(failed)


def _read_all(
    sources: tuple[str, ...], base: str | None, content_type: str | None
) -> "Iterator[Document | FeedhostError]":
    """Files that are feeds need no reactor. It starts at the first source that does."""
    from feedhost.actions.inspecting import inspect_source, read_file
    from feedhost.formats.feed import parse_feed
    from feedhost.problems import FeedhostError

    for at, source in enumerate(sources):
        try:
            yield parse_feed(read_file(source), base, content_type)
        except FeedhostError:
            rest = sources[at:]
            break
    else:
        return

    async def work(core: "Core") -> "list[Document | FeedhostError]":
        return [await inspect_source(core, each, base, content_type) for each in rest]

    yield from context.with_core(work)


COMMANDS = (search, parse)
