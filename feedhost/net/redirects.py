"""One fetch's redirects: what is sent where. There is no I/O here."""

import re
from base64 import b64encode
from urllib.parse import quote, unquote_to_bytes, urljoin

from feedhost import __version__
from feedhost.net import limits
from feedhost.net.exchange import REDIRECTS, TOKEN, Body, FetchError, Message, Request, Response
from feedhost.net.urls import Location, Origin, locate
from feedhost.problems import FeedhostError

_USUAL_HEADERS = {
    "User-Agent": f"feedhost/{__version__} (feed reader)".encode(),
    "Accept": b"application/atom+xml, application/rss+xml, application/feed+json, "
    b"application/rdf+xml, application/xml;q=0.9, text/xml;q=0.9, */*;q=0.8",
    "Accept-Encoding": b"gzip, deflate",
}
_OUR_HEADERS = {"Connection", "Content-Length", "Host", "Transfer-Encoding", "Upgrade"}
_TOKEN = re.compile(TOKEN)
_NOT_IN_HEADER = re.compile(r"[\x00-\x08\x0a-\x1f\x7f\ud800-\udfff]")
_NOT_IN_VALIDATOR = re.compile(r"[\x00\r\n]|[^\x00-\xff]")
_NOT_PLAIN_ASCII = re.compile(r"[^\x20-\x7e]+")


def basic_auth(userinfo: str) -> bytes:
    return b"Basic " + b64encode(unquote_to_bytes(userinfo if ":" in userinfo else f"{userinfo}:"))


def located(url: str) -> Location:
    try:
        return locate(url)
    except FeedhostError as error:
        raise FetchError(error.problem) from None


class RedirectChain:
    def __init__(self, request: Request) -> None:
        from http.cookiejar import CookieJar  # slow to import

        if not _TOKEN.fullmatch(request.method) or request.method.upper() == "CONNECT":
            raise FetchError("net.bad_method")
        self.method, self._body = request.method.upper(), request.body
        self.at = self._start = located(request.url)
        self.request, self._cookies = request, CookieJar()
        self._own_headers = dict(map(_checked_header, request.headers))
        self._redirects = 0
        self._permanent = True
        self._moved_to: str | None = None

    @property
    def trusted(self) -> bool:
        return self.request.trusted and self._is_own_origin(self.at.origin)

    def message(self, proxy_headers: dict[str, bytes] | None) -> Message:
        """The next HTTP request. With a proxy's headers, it is in the form for a proxy."""
        origin, userinfo, target = self.at
        headers = {"Host": origin.authority.encode(), **_USUAL_HEADERS}
        headers.update(map(_checked_header, self.request.common_headers))
        if userinfo:
            headers["Authorization"] = basic_auth(userinfo)
        for name, validator in (
            ("If-None-Match", self.request.etag),
            ("If-Modified-Since", self.request.last_modified),
        ):
            if validator and not _NOT_IN_VALIDATOR.search(validator):
                headers[name] = validator.encode("latin-1")
        if self._is_own_origin(origin):
            headers |= self._own_headers
        # Twisted gives the length of a body, and of a POST or PUT that has none.
        if not self._body and self.method not in ("GET", "HEAD", "POST", "PUT"):
            headers["Content-Length"] = b"0"
        if proxy_headers is not None:
            target, headers = self.at.anonymous, headers | proxy_headers
        url, most, receiver = self.at.anonymous, self.request.max_size, self.request.receiver
        return Message(self.method, url, target, headers, self._body, self._cookies, most, receiver)

    def response(self, last: Response, body: Body) -> Response:
        url = str(self.at) if self._redirects else self.request.url
        return Response(last.status, url, last.headers, body, self._moved_to)

    def follow(self, answer: Response) -> bool:
        """Move on to where this answer points, if it is a redirect."""
        location = answer.headers.get("location")
        if answer.status not in REDIRECTS or not (location and self.request.follow_redirects):
            return False
        self._redirects += 1
        if self._redirects > limits.MAX_REDIRECTS:
            raise FetchError("net.too_many_redirects", limit=limits.MAX_REDIRECTS)
        self.at = self._resolve(location)
        if self._is_own_origin(self.at.origin) and not self.at.userinfo:
            self.at = self.at._replace(userinfo=self._start.userinfo)
        if (answer.status == 303 and self.method != "HEAD") or (
            answer.status in (301, 302) and self.method == "POST"
        ):
            self.method, self._body = "GET", None
        if self._body and not self._is_own_origin(self.at.origin):
            raise FetchError("net.body_redirected", host=self.at.origin.host)
        self._permanent &= answer.status in (301, 308)
        if self._permanent:
            self._moved_to = None if self.at == self._start else str(self.at)
        return True

    def _is_own_origin(self, origin: Origin) -> bool:
        """Whether this is the origin that was asked for, or its plain upgrade to HTTPS."""
        home = self._start.origin
        return origin == home or (
            home == ("http", origin.host, 80) and origin == ("https", home.host, 443)
        )

    def _resolve(self, location: str) -> Location:
        raw = location.encode("latin-1")
        try:
            location = raw.decode()
        except UnicodeDecodeError:  # These bytes mean something to the server: give them back.
            location = _NOT_PLAIN_ASCII.sub(lambda run: quote(run[0], encoding="latin-1"), location)
        try:
            # urljoin leaves schemes alone that it does not know, but joins those with none.
            scheme, _, base = self.at.anonymous.partition(":")
            url = urljoin(base, location.removeprefix(f"{scheme}:"))
            return locate(f"{scheme}:{url}" if url.startswith("//") else url)
        except (FeedhostError, ValueError):
            raise FetchError("net.bad_redirect") from None


def _checked_header(header: tuple[str, str]) -> tuple[str, bytes]:
    name, value = header[0].strip().title(), header[1].strip()
    if not _TOKEN.fullmatch(name):
        raise FetchError("net.bad_header_name")
    if name in _OUR_HEADERS:
        raise FetchError("net.reserved_header", name=name)
    if _NOT_IN_HEADER.search(value):
        raise FetchError("net.bad_header_value", name=name)
    return name, value.encode()
