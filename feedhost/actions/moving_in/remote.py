"""An account on a server of the Google Reader API. Nothing there is changed.

Items are asked for by their ids, which every server allows: Miniflux has no `stream/contents`.
"""

import re
from collections.abc import AsyncIterator, Iterator, Sequence
from dataclasses import dataclass, field
from urllib.parse import urlencode

from twisted.internet.task import deferLater

from feedhost.actions.core import Core
from feedhost.actions.moving_in.answers import (
    RemoteFeed,
    RemoteItem,
    read_feeds,
    read_ids,
    read_items,
)
from feedhost.net.exchange import FetchError, Request, Response
from feedhost.net.urls import feed_url, locate
from feedhost.problems import FeedhostError
from feedhost.threads import in_thread

STARRED = "user/-/state/com.google/starred"
MAX_ITEMS = 1_000_000  # in an account
MAX_LIST = 100_000  # starred items, or the newest of a feed that are looked at
IDS_AT_ONCE = 10_000  # Miniflux's limit
ITEMS_AT_ONCE = 250
RETRY_WAITS = (1, 3)  # seconds
_BUSY = (429, 502, 503, 504)
_MOST_FOLDERS = 8  # in the path of a pasted address
_API = "/reader/api/0/"
_PROBE = f"{_API}user-info?output=json"
_FRESHRSS = "/greader.php"
_AUTH = re.compile(rb"^Auth=([ -~]{1,2000})\r?$", re.MULTILINE)
_WEB_SERVERS_LOGIN = re.compile("basic|digest", re.IGNORECASE)
_ACCEPT = ("Accept", "application/json, text/plain")
_FORM = ("Content-Type", "application/x-www-form-urlencoded")

Form = Sequence[tuple[str, str]]


@dataclass
class Remote:
    core: Core
    address: str  # of the API
    login: str
    trusted: bool  # the operator named the address
    auth: str = field(default="", repr=False)
    _token: str = field(default="", repr=False)
    _listed: int = 0

    async def feeds(self) -> list[RemoteFeed]:
        body = await self._call("subscription/list")
        return await in_thread(
            self.core.reactor, read_feeds, body, self.address.endswith(_FRESHRSS)
        )

    async def starred_ids(self) -> list[str]:
        # `unfollowed` has another feedhost include the feeds that the user has left.
        ids = await self._ids([("s", STARRED), ("unfollowed", "1")])
        if len(ids) > MAX_LIST:
            raise FeedhostError("moving.too_many_stars", most=MAX_LIST)
        return ids

    async def newest_ids(self, feed: RemoteFeed) -> list[str]:
        ids = (await self._ids([("s", feed.stream)]))[:MAX_LIST]
        self._listed += len(ids)
        if self._listed > MAX_ITEMS:
            raise FeedhostError("moving.too_many_items", most=MAX_ITEMS)
        return ids

    async def _ids(self, query: Form) -> list[str]:
        """All, or else some more than MAX_LIST."""
        found: dict[str, None] = {}
        onwards: Form = ()
        while True:
            body = await self._call("stream/items/ids", [*query, ("n", str(IDS_AT_ONCE)), *onwards])
            ids, continuation = await in_thread(self.core.reactor, read_ids, body)
            had = len(found)
            found |= dict.fromkeys(ids)
            if not (continuation and ids) or len(found) > MAX_LIST:
                return list(found)
            if len(found) == had:
                raise FeedhostError("moving.endless_list")
            onwards = [("c", continuation)]

    async def items(self, ids: Sequence[str]) -> AsyncIterator[list[RemoteItem]]:
        """A page at a time."""
        if ids and not self._token:
            self._token = (await self._call("token")).decode(errors="replace").strip()
        start, size = 0, ITEMS_AT_ONCE
        while asked := ids[start : start + size]:
            form = [("T", self._token), *(("i", each) for each in asked)]
            try:
                body = await self._call("stream/items/contents", form=form)
            except FetchError as error:
                if error.code != "net.too_large" or len(asked) == 1:
                    raise
                size = len(asked) // 2
                continue
            page = await in_thread(
                self.core.reactor, read_items, body, self.address.endswith(_FRESHRSS)
            )
            by_id = {item.id: item for item in page}
            if page and by_id.keys().isdisjoint(asked):
                raise FeedhostError("moving.other_items")
            yield [by_id[each] for each in asked if each in by_id]
            start += len(asked)

    async def send(self, path: str, form: Form | None = None) -> Response:
        headers = [_ACCEPT, *([_FORM] if form else [])]
        headers += [("Authorization", f"GoogleLogin auth={self.auth}")] if self.auth else []
        request = Request(
            self.address + path,
            tuple(headers),
            trusted=self.trusted,
            method="POST" if form else "GET",
            body=urlencode(form).encode() if form else None,
            follow_redirects=False,
        )
        return await self.core.fetcher.client.fetch(request)

    async def _call(self, name: str, query: Form = (), form: Form | None = None) -> bytes:
        path = f"{_API}{name}?{urlencode([('output', 'json'), *query])}"
        waits = list(RETRY_WAITS)
        while True:
            try:
                answer = await self.send(path, form)
            except FetchError as error:
                if not waits or error.code == "net.too_large":
                    raise
            else:
                if answer.status == 200:
                    return answer.body
                if not waits or answer.status not in _BUSY:
                    raise FeedhostError("moving.refused", status=answer.status, call=name)
            await deferLater(self.core.reactor, waits.pop(0))


async def log_in(core: Core, typed: str, login: str, password: str, *, trusted: bool) -> Remote:
    """`typed` is the address of the API, or of any of the reader's pages."""
    if not (login and password):
        raise FeedhostError("moving.no_login")
    remote = Remote(core, await _find_api(core, typed, trusted), login, trusted)
    answer = await remote.send("/accounts/ClientLogin", [("Email", login), ("Passwd", password)])
    if answer.status in (400, 401, 403):
        is_freshrss = remote.address.endswith(_FRESHRSS)
        raise FeedhostError("moving.wrong_api_password" if is_freshrss else "moving.wrong_password")
    if answer.status != 200:
        raise FeedhostError("moving.refused", status=answer.status, call="ClientLogin")
    if not (auth := _AUTH.search(answer.body)):
        raise FeedhostError("moving.no_api", address=remote.address)
    remote.auth = auth[1].decode()
    return remote


async def _find_api(core: Core, typed: str, trusted: bool) -> str:
    """Where a call is refused for want of a login, so that no other page is sent the password."""
    url = feed_url(typed)
    if not url.startswith(("http://", "https://")):
        raise FeedhostError("moving.not_on_the_web")
    if (place := locate(url)).userinfo:
        raise FeedhostError("moving.password_in_address")
    site = place._replace(target="").anonymous
    forbidden, failure, is_down = None, None, False
    for path in _api_paths(place.target):
        try:
            answer = await core.fetcher.client.fetch(Request(site + path + _PROBE, trusted=trusted))
        except FetchError as error:
            if error.code != "net.too_many_redirects":
                raise
            continue  # FreshRSS's front page may answer any address with a relative redirect.
        address = answer.url.removesuffix(_PROBE)
        if address == answer.url:  # it led to some other page, such as one for logging in
            continue
        if _WEB_SERVERS_LOGIN.match(answer.headers.get("www-authenticate", "")):
            failure = FeedhostError("moving.behind_login")
        elif answer.status in (401, 403):
            led_to = locate(address).origin
            if led_to not in (place.origin, ("https", place.origin.host, 443)):
                raise FeedhostError("moving.redirected", address=address)
            if answer.status == 401:
                return address
            forbidden = forbidden or address
        elif answer.status == 503 and path.endswith(_FRESHRSS) and not is_down:
            raise FeedhostError("moving.api_off")
        elif answer.status >= 500:
            is_down = True
            failure = FeedhostError("moving.refused", status=answer.status, call="user-info")
    if forbidden:
        return forbidden
    raise failure or FeedhostError("moving.no_api", address=site)


def _api_paths(target: str) -> Iterator[str]:
    """The nearest to the page first."""
    path = re.split("/reader/api/|/accounts/ClientLogin", target.partition("?")[0])[0]
    folders = [each for each in path.split("/") if each][:_MOST_FOLDERS]
    for depth in range(len(folders), -1, -1):
        base = "".join(f"/{each}" for each in folders[:depth])
        yield from (base, f"{base}/api{_FRESHRSS}", f"{base}/p/api{_FRESHRSS}")
