"""Plugins' libraries: each wheel once, and which of them each version needs on each platform."""

from collections import defaultdict
from collections.abc import Iterable

from sqlalchemy import Connection, func, select

from feedhost.config.duration import DAY
from feedhost.store.engine.rows import insert
from feedhost.store.schema.plugins import plugin_libraries as libraries
from feedhost.store.schema.plugins import plugin_versions as versions
from feedhost.store.schema.plugins import plugin_wheels as wheels

PIECE = 2**18  # bytes
Listed = tuple[str, int, str]  # a wheel's file name, size and SHA-256


def sets_of(conn: Connection, version: str) -> dict[str, list[Listed]]:
    """By platform."""
    query = select(*libraries.c["platform", "file", "size", "sha256"]).filter_by(version=version)
    found = defaultdict(list)
    for platform, file, size, sha256 in conn.execute(query.order_by(libraries.c.file)):
        found[platform].append((file, size, sha256))
    return dict(found)


def need(
    conn: Connection, plugin: str, version: str, platform: str, listed: Iterable[Listed], now: float
) -> None:
    conn.execute(libraries.delete().filter_by(version=version, platform=platform))
    row = {"plugin": plugin, "version": version, "platform": platform, "since": now}
    for file, size, sha256 in listed:
        conn.execute(libraries.insert().values(**row, file=file, size=size, sha256=sha256))


def is_whole(conn: Connection, sha256: str, size: int) -> bool:
    stored = conn.scalar(select(func.count()).select_from(wheels).filter_by(sha256=sha256))
    return stored == -(-size // PIECE)


def add_pieces(conn: Connection, sha256: str, start: int, content: bytes) -> None:
    """`start` is where `content` begins in the wheel, and a multiple of `PIECE`."""
    rows = [
        {"sha256": sha256, "piece": (start + at) // PIECE, "content": content[at : at + PIECE]}
        for at in range(0, len(content), PIECE)
    ]
    conn.execute(insert(conn, wheels).on_conflict_do_nothing(), rows)


def piece(conn: Connection, sha256: str, number: int) -> bytes | None:
    return conn.scalar(select(wheels.c.content).filter_by(sha256=sha256, piece=number))


def delete_unneeded(conn: Connection, plugin: str | None = None, now: float = 0) -> None:
    """What a version that is not installed needs stays for a day, or until its plugin changes."""
    spent = (libraries.c.plugin == plugin) | (libraries.c.since < now - DAY)
    not_kept = libraries.c.version.not_in(select(versions.c.digest))
    conn.execute(libraries.delete().where(spent, not_kept))
    conn.execute(wheels.delete().where(wheels.c.sha256.not_in(select(libraries.c.sha256))))
