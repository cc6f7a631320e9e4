"""What a plugin's web route is given, and what it answers."""

import json
from dataclasses import dataclass, field
from typing import Any

from feedhost.sdk.values import PluginError

TOKEN = "feedhost_token"  # the query argument that stands for a user on one plugin's routes
# Any other could reach past the route: to the reader's cookies, its policy, or the proxy in front.
RESPONSE_HEADERS = (
    *("allow", "cache-control", "content-disposition", "content-language", "etag"),
    *("last-modified", "location", "retry-after", "www-authenticate"),
)


class _Headers(dict[str, str]):
    """Listed in lower case, and found in any."""

    def __getitem__(self, name: str) -> str:
        return super().__getitem__(name.lower())

    def __contains__(self, name: object) -> bool:
        return super().__contains__(str(name).lower())

    def get(self, name: str, default: Any = None, /) -> Any:
        return super().get(name.lower(), default)


@dataclass(frozen=True)
class WebRequest:
    method: str
    path: str  # below /plugin/NAME, such as "/build"
    query: dict[str, str] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)  # never a cookie
    body: bytes = b""
    user: str | None = None  # on a route for users: who is logged in
    admin: bool = False
    root: str = ""  # where the plugin's routes are, as a browser sees them
    token: str = field(default="", repr=False)

    def __post_init__(self) -> None:
        lowered = _Headers((name.lower(), value) for name, value in self.headers.items())
        object.__setattr__(self, "headers", lowered)

    def link(self, path: str, **query: str) -> str:
        """The address of one of the plugin's routes, for a form or a script of this user's page."""
        from urllib.parse import quote, urlencode

        query |= {TOKEN: self.token} if self.token else {}
        return self.root + quote(path) + (f"?{urlencode(query)}" if query else "")

    def json(self) -> Any:
        try:
            return json.loads(self.body)
        except (ValueError, RecursionError):
            raise PluginError("the request's body is not JSON") from None

    def form(self) -> dict[str, str]:
        from urllib.parse import parse_qsl

        return dict(parse_qsl(self.body.decode(errors="replace"), keep_blank_values=True))


@dataclass(frozen=True)
class WebResponse:
    body: str | bytes = ""
    status: int = 200
    content_type: str = "text/plain"  # text is sent as UTF-8
    headers: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not 200 <= self.status <= 599:
            raise ValueError(f"{self.status} is no HTTP status")
        for name in self.headers:
            if name.lower() not in RESPONSE_HEADERS:
                raise ValueError(f"a route cannot set {name}, only {', '.join(RESPONSE_HEADERS)}")

    @property
    def text(self) -> str:
        return self.body if isinstance(self.body, str) else self.body.decode()
