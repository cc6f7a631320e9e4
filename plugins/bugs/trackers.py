"""The trackers' APIs."""

import re
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256
from html import escape
from math import ceil
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from feedhost.sdk import Item, Plugin, PluginError, Response, read_date

USUAL_WAIT = 60  # seconds, when a tracker refuses for too many requests and names no time
LONGEST_WAIT = 86400
TITLE_LENGTH = 200

Query = list[tuple[str, str]]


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

    @property
    def line(self) -> str:
        state = f"pull request, {self.state}" if self.is_pull_request else self.state
        return f"#{self.number} [{state}] {' '.join(self.title.split())[:TITLE_LENGTH]} {self.link}"

    @property
    def item(self) -> Item:
        text = escape(self.text).replace("\n", "<br>")
        return Item(
            id=self.link,
            title=f"#{self.number} {self.title}",
            link=self.link,
            author=self.author,
            published=self.created,
            content=text and f"<p>{text}</p>",
            tags=[self.state, *self.labels],
        )


class Tracker(ABC):
    HEADER, SCHEME = "authorization", ""  # how a token is sent
    is_whole = True  # whether its address names all that is needed

    def __init__(self, plugin: Plugin, site: str, rest: str, headers: dict[str, str]) -> None:
        """`rest` is what follows the site in the tracker's address."""
        self._plugin = plugin
        self._site = site
        self._headers = {"accept": "application/json"} | headers
        self._path, self._query = urlsplit(rest).path, parse_qsl(urlsplit(rest).query)
        self._host = urlsplit(site).hostname
        # Each token has a rate limit of its own.
        account = sha256(headers.get(self.HEADER, "").encode()).hexdigest()[:8]
        self._wait_key = f"wait {site.lower()} {account}"

    @property
    @abstractmethod
    def title(self) -> str: ...

    @abstractmethod
    def get(self, number: int) -> Bug | None: ...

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
        raise PluginError(f"{self._host} has asked us to wait {minutes} min", retry_after=wait)

    @contextmanager
    def _reading(self, response: Response) -> Iterator[Any]:
        if not response.ok:
            cure = "; check the address and the token" * (response.status in (401, 403, 404))
            raise PluginError(f"{self._host} answered HTTP {response.status}{cure}")
        try:
            yield response.json()
        except (PluginError, LookupError, TypeError, ValueError, AttributeError):
            raise PluginError(f"{self._host} did not answer as its API should") from None


def _asked_wait(response: Response) -> float:
    reset = response.headers.get("x-ratelimit-reset", "")
    spent = response.headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal()
    refused = response.status == 429 or (
        response.status == 403 and b"rate limit" in response.body.lower()
    )
    if not response.ok and response.retry_after:
        return min(response.retry_after, LONGEST_WAIT)
    if spent and (left := int(reset[:12]) - time.time()) > 0:
        return min(left, LONGEST_WAIT)
    return USUAL_WAIT * refused


def _time(text: str) -> datetime:
    if when := read_date(text):
        return when
    raise ValueError(f"{text} is not a time")


class GitHub(Tracker):
    SCHEME = "Bearer"
    LISTING: tuple[tuple[str, str], ...] = (
        ("sort", "created"),
        ("direction", "desc"),
        ("per_page", "100"),
    )

    def __init__(self, plugin: Plugin, site: str, rest: str, headers: dict[str, str]) -> None:
        super().__init__(plugin, site, rest, headers)
        found = re.fullmatch(r"/([\w-][\w.-]*/\.?[\w-][\w.-]*?)(?:\.git|/issues)?/?", self._path)
        self._repository = found[1] if found else ""
        self.is_whole = bool(found)

    @property
    def title(self) -> str:
        return f"{self._repository} issues"

    @property
    def _api(self) -> str:
        is_public = self._site.lower() == "https://github.com"
        return "https://api.github.com" if is_public else f"{self._site}/api/v3"

    def get(self, number: int) -> Bug | None:
        response = self._ask(f"/{number}", [])
        if response.status in (404, 410):
            return None
        with self._reading(response) as issue:
            return self._bug(issue)

    def pages(self) -> Iterator[list[Bug]]:
        if any(name not in ("labels", "state") for name, _ in self._query):
            raise PluginError(
                "after /issues, a tracker's address may have only ?labels=NAME&state="
            )
        query = list(({"state": "all"} | dict(self._query) | dict(self.LISTING)).items())
        while True:
            response = self._ask("", query)
            with self._reading(response) as issues:
                if not isinstance(issues, list):
                    raise TypeError
                page = [self._bug(issue) for issue in issues]
            yield page
            following = re.search(r'<([^<>]*)>;\s*rel="next"', response.headers.get("link", ""))
            if not following:
                return
            # Only its query, so that the token goes nowhere but to this repository's API.
            query = parse_qsl(following[1].partition("?")[2])

    def _ask(self, path: str, query: Query) -> Response:
        return self._fetch(f"{self._api}/repos/{self._repository}/issues{path}", query)

    def _bug(self, issue: dict[str, Any]) -> Bug:
        pull = issue.get("pull_request")
        return Bug(
            int(issue["number"]),
            str(issue["title"]),
            "merged" if pull and pull.get("merged_at") else str(issue["state"]),
            str(issue["html_url"]),
            _time(issue["created_at"]),
            str(issue["user"]["login"]) if issue.get("user") else None,
            str(issue.get("body") or ""),
            [str(label["name"]) for label in issue.get("labels") or ()],
            pull is not None,
        )


class Gitea(GitHub):
    SCHEME = "token"
    LISTING = (("type", "issues"), ("limit", "50"))

    @property
    def _api(self) -> str:
        return f"{self._site}/api/v1"


class Bugzilla(Tracker):
    HEADER = "x-bugzilla-api-key"
    FIELDS = "id,summary,status,resolution,creation_time,creator_detail,creator,component,keywords"
    PAGE = 100
    HIDDEN = (100, 101, 102)  # its codes for a bug that does not exist, or may not be seen
    OURS = ("order", "limit", "offset", "include_fields", "list_id", "ctype", "query_format")

    @property
    def title(self) -> str:
        return f"{dict(self._query).get('product', self._host)} bugs"

    def get(self, number: int) -> Bug | None:
        response = self._ask(f"/{number}", [])
        with suppress(PluginError, AttributeError):
            if response.json().get("code") in self.HIDDEN:
                return None
        return next(iter(self._bugs(response)), None)

    def pages(self) -> Iterator[list[Bug]]:
        query = [(name, value) for name, value in self._query if name not in self.OURS]
        query += [("order", "bug_id DESC"), ("limit", str(self.PAGE))]
        offset = 0
        # A site may give fewer than the limit, so only an empty page is the end.
        while page := self._bugs(self._ask("", [*query, ("offset", str(offset))])):
            yield page
            offset += len(page)

    def _ask(self, path: str, query: Query) -> Response:
        query = [*query, ("include_fields", self.FIELDS)]
        if key := self._headers.get(self.HEADER):
            query.append(("Bugzilla_api_key", key))  # Bugzilla 5.0 does not read the header.
        return self._fetch(f"{self._site}/rest/bug{path}", query)

    def _bugs(self, response: Response) -> list[Bug]:
        with self._reading(response) as answer:
            return [
                Bug(
                    int(bug["id"]),
                    str(bug["summary"]),
                    f"{bug['status']} {bug.get('resolution') or ''}".strip().lower(),
                    f"{self._site}/show_bug.cgi?id={int(bug['id'])}",
                    _time(bug["creation_time"]),
                    str(bug.get("creator_detail", {}).get("real_name") or "") or None,
                    "",
                    [str(each) for each in (bug.get("component", ""), *bug.get("keywords", ()))],
                )
                for bug in answer["bugs"]
            ]
