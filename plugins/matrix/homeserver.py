"""Requests to a homeserver's client API, and finding its address."""

import json
import ssl
from collections.abc import Mapping
from ipaddress import ip_address
from typing import Any
from urllib.parse import quote, unquote, urlencode, urljoin, urlsplit

import urllib3

from feedhost.sdk import PluginError

Json = dict[str, Any]

MALFORMED = (AttributeError, LookupError, OverflowError, RecursionError, TypeError, ValueError)
"""What reading somebody else's JSON raises when it has the wrong shape."""

CONNECT_SECONDS = 10
ANSWER_SECONDS = 25  # two tries fit the host's deadline for a line
MOST_REDIRECTS = 5


class Rejected(PluginError):
    """The server understood a request and said no."""

    def __init__(self, status: int, answer: Json) -> None:
        self.status, self.answer = status, answer
        self.code = str(answer["errcode"])
        super().__init__(f"{str(answer.get('error', 'rejected'))[:200]} ({self.code})")


class SignedOut(PluginError):
    def __init__(self, soft: bool) -> None:
        super().__init__("the server no longer accepts the access token")
        self.soft = soft  # the device still exists


class Http:
    """Connections that use the operator's certificates and proxy."""

    def __init__(self, ca_file: str | None, proxy: str | None) -> None:
        self._ca_file, self._proxy = ca_file, proxy
        self._pools: dict[tuple[bool, bool], urllib3.PoolManager] = {}

    def request(
        self, method: str, url: str, seconds: float = ANSWER_SECONDS, **options: Any
    ) -> urllib3.BaseHTTPResponse:
        timeout = urllib3.Timeout(connect=CONNECT_SECONDS, read=seconds)
        # One more try, for a kept connection that has closed. A POST is never sent twice.
        retries = urllib3.Retry(1, respect_retry_after_header=False)
        try:
            return self._pool(url).request(
                method, url, timeout=timeout, retries=retries, redirect=False, **options
            )
        except (urllib3.exceptions.HTTPError, OSError) as error:
            cause: BaseException = error
            while cause.__cause__ or cause.__context__:
                cause = cause.__cause__ or cause.__context__ or cause
            raise PluginError(f"cannot reach {urlsplit(url).hostname}: {cause}") from None

    def close(self) -> None:
        for pool in list(self._pools.values()):
            pool.clear()

    def _pool(self, url: str) -> urllib3.PoolManager:
        kind = secure, proxied = url.startswith("https:"), bool(self._proxy) and not is_local(url)
        if kind not in self._pools:
            options: Json = {"maxsize": 8, "ssl_context": self._trust() if secure else None}
            if proxied:
                proxy = urlsplit(self._proxy or "")
                login, _, address = proxy.netloc.rpartition("@")
                headers = urllib3.make_headers(proxy_basic_auth=unquote(login) or None)
                self._pools[kind] = urllib3.ProxyManager(
                    f"{proxy.scheme}://{address}", proxy_headers=headers, **options
                )
            else:
                self._pools[kind] = urllib3.PoolManager(**options)
        return self._pools[kind]

    def _trust(self) -> ssl.SSLContext:
        context = ssl.create_default_context()
        if self._ca_file:
            context.load_verify_locations(self._ca_file)
        return context


class Homeserver:
    def __init__(self, http: Http, url: str) -> None:
        self._http = http
        self.url = url.rstrip("/")
        self.token: str | None = None

    def get(self, *path: str, **query: Any) -> Any:
        return self.request("GET", path, query=query)

    def put(self, *path: str, body: Json) -> Any:
        return self.request("PUT", path, body)

    def post(self, *path: str, body: Json | None = None) -> Any:
        return self.request("POST", path, body or {})

    def request(
        self,
        method: str,
        path: tuple[str, ...],
        body: Json | None = None,
        query: Mapping[str, Any] | None = None,
        seconds: float = ANSWER_SECONDS,
    ) -> Any:
        """Raises `Rejected`, `SignedOut`, or a plain `PluginError` if it is worth trying again."""
        url = f"{self.url}/_matrix/client/v3/{'/'.join(quote(part, safe='') for part in path)}"
        if given := {key: value for key, value in (query or {}).items() if value is not None}:
            url += f"?{urlencode(given, doseq=True)}"
        headers = {
            "User-Agent": "feedhost",
            "Content-Type": "application/json",
            "Accept-Encoding": "gzip",
        }
        if self.token:
            headers["Authorization"] = f"Bearer {self.token}"
        data = None if body is None else canonical(body)
        response = self._http.request(method, url, seconds, headers=headers, body=data)
        status, answer = response.status, _json(response)
        if status == 200 and answer is not None:
            return answer
        error = answer if isinstance(answer, dict) else {}
        if status == 429:
            wait = _retry_after(error, response.headers.get("Retry-After", ""))
            raise PluginError("the server asks us to slow down", retry_after=wait)
        if error.get("errcode") == "M_UNKNOWN_TOKEN":
            raise SignedOut(error.get("soft_logout") is True)
        if 400 <= status < 500 and "errcode" in error:
            raise Rejected(status, error)
        doubt = "" if status >= 500 else "; is that a Matrix homeserver? Set `server`"
        raise PluginError(f"{urlsplit(self.url).hostname} answered with status {status}{doubt}")


def discover(http: Http, server_name: str) -> str:
    """The client API's address for the part of a user id after the colon."""
    host = server_name if server_name.endswith("]") else server_name.rsplit(":", 1)[0]
    url = first = f"https://{host}/.well-known/matrix/client"
    for _ in range(MOST_REDIRECTS):
        response = http.request("GET", url)
        if response.status == 404:
            return f"https://{server_name}"
        location = response.get_redirect_location()
        if not location or not (url := urljoin(url, location)).startswith("https://"):
            break
    try:
        found: str = _json(response)["m.homeserver"]["base_url"]
        if response.status == 200 and found.startswith("https://"):
            return found
    except MALFORMED:
        pass
    raise PluginError(f"{first} names no https:// homeserver")


def is_local(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def canonical(value: Any) -> bytes:
    """JSON in the one spelling that Matrix signs."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), sort_keys=True)
    return text.encode(errors="replace")


def _json(response: urllib3.BaseHTTPResponse) -> Any:
    try:
        return json.loads(response.data)
    except ValueError:
        return None


def _retry_after(error: Json, header: str) -> float | None:
    if isinstance(milliseconds := error.get("retry_after_ms"), int | float):
        return milliseconds / 1000
    return float(header) if header.isdecimal() else None
