"""What all trackers share: a bug, and requests within a rate limit."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256
from html import escape
from math import ceil
from typing import Any, TypeVar
from urllib.parse import parse_qsl, urlencode, urlsplit

from feedhost.sdk import Item, Plugin, PluginError, Response, read_date
from feedhost.sdk import gettext as _

USUAL_WAIT = 60  # seconds, when a tracker refuses for too many requests and names no time
LONGEST_WAIT = 86400
TITLE_LENGTH = 200

Query = list[tuple[str, str]]
Entry = TypeVar("Entry")


@dataclass(frozen=True)
class Bug:
    number: int
    title: str
    state: str
    link: str
    created: datetime
    author: str | None
    text: str
    labels: list[str]
    is_pull_request: bool = False
    is_wanted: bool = True  # in the feed; the others only show how far back a page goes
    prefix: str = "#"

    @property
    def line(self) -> str:
        known = {"open": _("open"), "closed": _("closed"), "merged": _("merged")}
        state = known.get(self.state, self.state)
        if self.is_pull_request:
            state = _("pull request, {state}").format(state=state)
        title = " ".join(self.title.split())[:TITLE_LENGTH]
        return f"{self.prefix}{self.number} [{state}] {title} {self.link}"

    @property
    def item(self) -> Item:
        text = escape(self.text).replace("\n", "<br>")
        return Item(
            id=self.link,
            title=f"{self.prefix}{self.number} {self.title}",
            link=self.link,
            author=self.author,
            published=self.created,
            content=text and f"<p>{text}</p>",
            tags=[self.state, *self.labels],
        )


class Tracker(ABC):
    HEADER, SCHEME = "authorization", ""  # how a token is sent
    SIGNS = "#"  # what comes before a number in talk
    is_whole = True  # whether its address names all that is needed

    def __init__(self, plugin: Plugin, site: str, rest: str, headers: dict[str, str]) -> None:
        """`rest` is what follows the site in the tracker's address."""
        self._plugin = plugin
        self._site = site
        self._headers = {"accept": "application/json"} | headers
        self._path, self._query = urlsplit(rest).path, parse_qsl(urlsplit(rest).query)
        self._host = urlsplit(site).hostname
        # Each token has a rate limit of its own.
        token = headers.get(self.HEADER) or headers.get("private-token", "")
        account = sha256(token.encode()).hexdigest()[:8]
        self._wait_key = f"wait {site.lower()} {account}"

    @property
    @abstractmethod
    def title(self) -> str: ...

    @abstractmethod
    def get(self, number: int) -> Bug | None: ...

    def get_merge_request(self, number: int) -> Bug | None:
        """For a tracker that numbers them apart from its bugs."""
        return None

    def check_filters(self) -> None:  # noqa: B027
        """Before a feed's first reading: raises for a filter that the tracker would ignore."""

    @abstractmethod
    def pages(self) -> Iterator[list[Bug]]:
        """Newest first."""

    def _fetch(self, url: str, query: Query) -> Response:
        """The wait is in state, so that it holds for every room and feed, and after a restart."""
        wait = self._plugin.state.get(self._wait_key, 0) - time.time()
        if wait <= 0:
            url += f"?{urlencode(query)}" if query else ""
            response = self._plugin.fetch(url, headers=self._headers)
            if wait := _asked_wait(response):
                self._plugin.state.set(self._wait_key, time.time() + wait)
            if response.ok or not wait:
                return response
        minutes = ceil(wait / 60)
        asked = _("{host} has asked us to wait {minutes} min")
        raise PluginError(asked.format(host=self._host, minutes=minutes), retry_after=wait)

    def _list(self, response: Response, read: Callable[[Any], Entry]) -> list[Entry]:
        with self._reading(response) as entries:
            if not isinstance(entries, list):
                raise TypeError
            return [read(entry) for entry in entries]

    @contextmanager
    def _reading(self, response: Response) -> Iterator[Any]:
        if not response.ok:
            cure = ("; " + _("check the address and the token")) * (
                response.status in (401, 403, 404)
            )
            cause = cure or _complaint(response)
            answered = _("{host} answered HTTP {status}")
            raise PluginError(answered.format(host=self._host, status=response.status) + cause)
        try:
            yield response.json()
        except (PluginError, LookupError, TypeError, ValueError, AttributeError):
            strange = _("{host} did not answer as its API should")
            raise PluginError(strange.format(host=self._host)) from None


def _complaint(response: Response) -> str:
    """What the tracker found wrong with a filter."""
    if response.status in (400, 422):
        with suppress(PluginError, LookupError, AttributeError):
            answer = response.json()
            return ": " + " ".join((answer.get("message") or answer["error"]).split())[:200]
    return ""


def _asked_wait(response: Response) -> float:
    # GitHub's names start with x-, and GitLab's do not.
    headers = {name.removeprefix("x-"): value for name, value in response.headers.items()}
    reset = headers.get("ratelimit-reset", "")
    spent = headers.get("ratelimit-remaining") == "0" and reset.isdecimal()
    refused = response.status == 429 or (
        response.status == 403 and b"rate limit" in response.body.lower()
    )
    if not response.ok and response.retry_after:
        return min(response.retry_after, LONGEST_WAIT)
    if spent and (left := int(reset[:12]) - time.time()) > 0:
        return min(left, LONGEST_WAIT)
    return USUAL_WAIT * refused


def read_time(text: str) -> datetime:
    if when := read_date(text):
        return when
    raise ValueError(f"{text} is not a time")
