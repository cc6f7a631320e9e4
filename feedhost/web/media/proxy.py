"""Answers /media/: who may have a file, with how much trust it is fetched, and when."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection
from twisted.internet.defer import DeferredLock

from feedhost.actions.core import Core
from feedhost.actions.icons import Icons
from feedhost.config.duration import DAY
from feedhost.store.content import feeds
from feedhost.store.readers import app_tokens, media, mixes, users
from feedhost.store.readers.app_tokens import AppToken
from feedhost.web.addresses import client_of, path_prefix, session_cookie
from feedhost.web.arguments import arguments, number
from feedhost.web.endpoint import Endpoint, plain
from feedhost.web.media.relay import FILE_HEADERS, Relay
from feedhost.web.media.turns import Turns
from feedhost.web.responses import Response

if TYPE_CHECKING:
    from feedhost.web.media.links import MediaLinks
    from feedhost.web.media.signing import Audience, MediaFile, Signer

MOST_REDIRECTS = 18  # of a file that has no turn yet, to itself; browsers follow 20
# By `Vary`, a browser that has logged out does not show what it kept.
_USERS_CACHING = {"Cache-Control": f"private, max-age={7 * DAY}", "Vary": "Cookie"}
_PUBLIC_CACHING = {"Cache-Control": f"public, max-age={DAY}"}
# An app shows items in a page of its own, which is another site.
_FOR_ANY_SITE = {"Cross-Origin-Resource-Policy": "cross-origin"}
_APPS_CACHING = {"Cache-Control": f"private, max-age={7 * DAY}"} | _FOR_ANY_SITE
_ICON_CACHING = f"private, max-age={365 * DAY}, immutable"
_NO_FILE = "There is no file at this address."


class MediaProxy(Endpoint):
    _signer: "Signer"

    def __init__(self, core: Core) -> None:
        self._core = core
        self.icons = Icons(core, lambda data: self._signer.name(data))
        self._turns = Turns(core.reactor)
        self._loading, self._loaded = DeferredLock(), False

    async def load(self) -> None:
        """Before any address is made or read. Only the first call costs anything."""
        if self._loaded:
            return
        from feedhost.web.media.signing import Signer  # cryptography is slow to import.

        async with self._loading:
            if not self._loaded:
                store = self._core.store
                key = await store.read(media.key)
                if key is None:
                    key = await store.write(media.make_key)
                self._signer = Signer(key)
                await self.icons.load()
                self._loaded = True

    def links(self, audience: "Audience") -> "MediaLinks":
        from feedhost.web.media.links import MediaLinks

        config = self._core.config
        signer = self._signer if config.web.media_proxy else None
        now = self._core.now() if isinstance(audience, int) else None
        return MediaLinks(path_prefix(config), audience, signer, self.icons, now)

    def app_links(self, token: AppToken, address: str) -> "MediaLinks":
        """Absolute, and good without a cookie for as long as the token is."""
        return replace(self.links(token.user_id), root=address, app=token.id)

    def max_body(self, path: list[str]) -> int:
        return 0

    async def answer(self, request: Any, path: list[str]) -> Response | None:
        gone: list[object] = []
        request.notifyFinish().addErrback(gone.append)
        core = self._core
        if request.method not in (b"GET", b"HEAD"):
            return plain(405, "A file can only be fetched.", {"Allow": "GET, HEAD"})
        if len(path) == 2 and path[0] == "icon" and path[1].isalnum():
            return await self._icon(path[1])
        await self.load()
        file = self._signer.read("/".join(path)) if core.config.web.media_proxy else None
        for_app = bool(file and file.app)
        if request.getHeader(b"sec-fetch-site") == b"cross-site" and not for_app:
            return plain(403, "This file is only for feedhost's own pages.")
        if not file:
            return plain(404, _NO_FILE)
        public = isinstance(file.audience, str)
        asker = client_of(request, core.config) if public else f"user {file.audience}"
        session = request.getCookie(session_cookie(request, core.config).encode()) or b""
        trusted = await core.store.read(_trust, file, session.decode("latin-1"), core.now())
        if trusted is None:
            return plain(404, _NO_FILE)
        waits = number(arguments(request).get("waits")) or 0
        is_last = waits >= MOST_REDIRECTS or for_app  # some apps follow few redirects, or none
        turn = self._turns.of(asker, public)
        try:
            if not await turn.wait(file.url, is_last):
                if is_last:
                    return plain(503, "Too many files are on their way.", {"Retry-After": "10"})
                return Response(status=307, headers={"Location": f"?waits={waits + 1}"})
            if gone:
                return None
            caching = _PUBLIC_CACHING if public else _APPS_CACHING if for_app else _USERS_CACHING
            relay = Relay(core.reactor, request, caching, turn)
            return await relay.run(core.fetcher.client, file.url, trusted)
        finally:
            core.reactor.callLater(0, turn.end)  # Later, or a queue of failures would recurse.

    async def _icon(self, name: str) -> Response:
        icon = await self._core.store.read(media.icon_named, name)
        if not (icon and icon.data and icon.type):
            return plain(404, _NO_FILE)
        headers = {"Content-Type": icon.type, "Cache-Control": _ICON_CACHING}
        return Response(icon.data, headers=FILE_HEADERS | _FOR_ANY_SITE | headers)


def _trust(conn: Connection, file: "MediaFile", session: str, now: float) -> bool | None:
    """Whether the file may be at a private address, or None if it is not for this asker."""
    if isinstance(file.audience, str):
        mix = mixes.get(conn, file.audience)
        return False if mix and mix.public else None
    if file.app:
        if not app_tokens.works(conn, file.app, file.audience):
            return None
    elif not ((user := users.of_session(conn, session, now)) and user.id == file.audience):
        return None
    feed = feeds.get(conn, [file.feed_id]).get(file.feed_id)
    return bool(feed and feed.trusts(file.url))
