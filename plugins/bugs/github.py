"""GitHub's API, and GitHub Enterprise's."""

import re
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import parse_qsl

from feedhost.sdk import Plugin, PluginError

from .tracker import Bug, Entry, Query, Tracker, read_time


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
        response = self._fetch(f"{self._api}/repos/{self._repository}/issues/{number}", [])
        if response.status in (404, 410):
            return None
        with self._reading(response) as issue:
            return self._bug(issue)

    @property
    def _labels(self) -> list[str]:
        given = ",".join(value for name, value in self._query if name == "labels")
        return [label.strip() for label in given.split(",") if label.strip()]

    def pages(self) -> Iterator[list[Bug]]:
        return self._issue_pages(self._labels)

    def _issue_pages(self, labels: list[str]) -> Iterator[list[Bug]]:
        if any(name not in ("labels", "state") for name, _ in self._query):
            raise PluginError(
                "after /issues, a tracker's address may have only ?labels=NAME&state="
            )
        state = dict(self._query).get("state", "all")
        if state not in ("open", "closed", "all"):  # Gitea would take it for open
            raise PluginError("state must be open, closed or all")
        query = [("state", state), *self.LISTING, *[("labels", ",".join(labels))] * bool(labels)]
        return self._paged(f"{self._api}/repos/{self._repository}/issues", query, self._bug)

    def _paged(self, url: str, query: Query, read: Callable[[Any], Entry]) -> Iterator[list[Entry]]:
        while True:
            response = self._fetch(url, query)
            yield self._list(response, read)
            following = re.search(r'<([^<>]*)>;\s*rel="next"', response.headers.get("link", ""))
            if not following:
                return
            # Only its query, so that the token goes nowhere but to this repository's API.
            query = parse_qsl(following[1].partition("?")[2])

    def _bug(self, issue: dict[str, Any]) -> Bug:
        pull = issue.get("pull_request")
        return Bug(
            int(issue["number"]),
            str(issue["title"]),
            "merged" if pull and pull.get("merged_at") else str(issue["state"]),
            str(issue["html_url"]),
            read_time(issue["created_at"]),
            str(issue["user"]["login"]) if issue.get("user") else None,
            str(issue.get("body") or ""),
            [str(label["name"]) for label in issue.get("labels") or ()],
            is_pull_request=pull is not None,
            is_wanted=pull is None,
        )
