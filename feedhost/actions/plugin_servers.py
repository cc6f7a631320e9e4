"""Trusting update servers. Whoever holds a trusted server's keys can run code in its plugins."""

import re

from msgspec import Struct
from sqlalchemy import Connection

from feedhost.actions import plugin_offers
from feedhost.actions.core import Core
from feedhost.config import Config
from feedhost.language import _
from feedhost.net.urls import redact
from feedhost.problems import FeedhostError
from feedhost.store.plugins import installs, servers
from feedhost.store.plugins.installs import Origin
from feedhost.updates import sources
from feedhost.updates.layout import fingerprint, site_url
from feedhost.updates.sources import Source
from feedhost.wording import joined


class Server(Struct, frozen=True):
    url: str
    fingerprint: str | None
    in_config: bool
    plugins: list[str]  # the installed ones that came from it


def listing(conn: Connection, config: Config) -> list[Server]:
    trusted = sources.trusted(conn, config)
    served = [each for each in installs.everything(conn).values() if each.origin == Origin.SERVER]
    return [
        Server(
            *(source.shown, source.fingerprint, source.is_configured),
            [each.name for each in served if sources.source_of(each, trusted) == source],
        )
        for source in trusted
    ]


async def look_at(core: Core, url: str, expected: str | None = None) -> tuple[Source, list[str]]:
    """A site as it presents itself, and its plugins. Nothing is trusted yet."""
    from feedhost.updates.server import fetch_root

    url = site_url(url)
    if expected is not None:
        expected = "sha256:" + expected.strip().lower().removeprefix("sha256:")
        if not re.fullmatch(r"sha256:[0-9a-f]{64}", expected):
            raise FeedhostError("plugins.bad_fingerprint")
    root = await fetch_root(core.fetcher.client, url)
    source = Source(url, root, fingerprint(root))
    if expected not in (None, source.fingerprint):
        raise FeedhostError("plugins.wrong_fingerprint", url=source.shown, found=source.fingerprint)
    return source, sorted({offer.name for offer in await plugin_offers.ask(core, source)})


def trust(conn: Connection, config: Config, source: Source) -> None:
    assert isinstance(source.root, bytes)
    for other in sources.trusted(conn, config):
        if other.url == source.url and other.fingerprint != source.fingerprint:
            code = "plugins.server_in_config" if other.is_configured else "plugins.other_keys"
            raise FeedhostError(code, url=source.shown)
    servers.add(conn, source.url, source.root)


def distrust(conn: Connection, config: Config, url: str) -> str:
    source = plugin_offers.trusted_at(url, sources.trusted(conn, config))
    if source.is_configured:
        raise FeedhostError("plugins.server_in_config", url=source.shown)
    servers.remove(conn, source.url)
    trusted = sources.trusted(conn, config)
    left = [
        each
        for each in installs.everything(conn).values()
        if each.origin == Origin.SERVER and each.server and not sources.source_of(each, trusted)
    ]
    for each in left:
        installs.note_available(conn, each.name, None, None)
    names = ", ".join(each.name for each in left)
    said = [_("{url} is no longer trusted").format(url=redact(source.url))]
    if names:
        still = _("These still run, without updates, until you `plugin remove` them: {names}")
        said.append(still.format(names=names))
    return joined(said, ". ")
