"""The update servers that are trusted, and which of them a plugin may update from."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from sqlalchemy import Connection

from feedhost.config import Config
from feedhost.net.urls import redact
from feedhost.store.plugins import installs, servers
from feedhost.store.plugins.installs import Install, Origin
from feedhost.updates.layout import fingerprint, site_url


class Source(Struct, frozen=True):
    url: str
    root: bytes | Path  # its root.json: from `plugin trust`, or the file that [updates] names
    fingerprint: str | None  # None if that file cannot be read

    @property
    def is_configured(self) -> bool:
        return isinstance(self.root, Path)

    @property
    def subject(self) -> str:
        """Of its problems."""
        return installs.SERVER if self.is_configured else self.url

    @property
    def shown(self) -> str:
        return redact(self.url)


def trusted(conn: Connection, config: Config) -> list[Source]:
    """The one under [updates] is first."""
    found = {}
    if config.updates.url:
        url, path, mark = site_url(config.updates.url), Path(config.updates.root), None
        with suppress(OSError):  # Asking the server says so.
            mark = fingerprint(path.read_bytes())
        found[url] = Source(url, path, mark)
    for url, root in servers.everything(conn).items():
        found.setdefault(url, Source(url, root, fingerprint(root)))
    return list(found.values())


def configured(sources: Iterable[Source]) -> Source | None:
    return next((each for each in sources if each.is_configured), None)


def source_of(install: Install, sources: list[Source]) -> Source | None:
    """The server that it came from, even if that has moved. For any other, [updates]."""
    if install.origin != Origin.SERVER or not install.server:
        return configured(sources)
    same_place = (each for each in sources if each.url == install.server)
    same_keys = (each for each in sources if each.fingerprint == install.fingerprint)
    return next(same_place, None) or next(same_keys, None)
