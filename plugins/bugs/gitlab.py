"""GitLab's API: the issues or the merge requests of a project or a group."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from feedhost.sdk import Plugin, PluginError
from feedhost.sdk import gettext as _

from .tracker import Bug, Query, Tracker, read_time

ISSUES, MERGE_REQUESTS = "issues", "merge_requests"

# The API ignores a name that it does not know, and its names are not those of GitLab's own pages.
NEGATABLE = {
    "label_name": "labels",
    "labels": "labels",
    "milestone_title": "milestone",
    "milestone": "milestone",
    "author_username": "author_username",
    "author_id": "author_id",
    "assignee_username": "assignee_username",
    "assignee_id": "assignee_id",
}
SHARED = (
    NEGATABLE
    | {f"not[{name}]": f"not[{api_name}]" for name, api_name in NEGATABLE.items()}
    | {name: name for name in ("state", "scope", "search", "in", "my_reaction_emoji")}
)
FILTERS = {
    ISSUES: SHARED | {"confidential": "confidential", "type": "issue_type"},
    MERGE_REQUESTS: SHARED
    | {"draft": "wip"}
    | {name: name for name in ("reviewer_username", "source_branch", "target_branch")},
}
LAYOUT = ("sort", "page", "first_page_size", "page_after", "page_before", "show", "utf8")
ATOM = ("format", "feed_token")  # such an address is a feed already

_PATH = re.compile(
    r"/(?P<group>groups/)?(?P<name>\w[\w.-]*?(?:/\.?\w[\w.-]*?)*?)"
    r"(?:\.git|(?:/-)?/(?P<list>issues|work_items|merge_requests))?/?"
)


class GitLab(Tracker):
    SCHEME = "Bearer"
    SIGNS = "#!"

    def __init__(self, plugin: Plugin, site: str, rest: str, headers: dict[str, str]) -> None:
        super().__init__(plugin, site, rest, headers)
        found = _PATH.fullmatch(self._path)
        parts = found.groupdict("") if found else {}
        self._name, self._is_group = parts.get("name", ""), bool(parts.get("group"))
        self._kind = MERGE_REQUESTS if parts.get("list") == MERGE_REQUESTS else ISSUES
        holder = "groups" if self._is_group else "projects"
        self._api = f"{site}/api/v4/{holder}/{quote(self._name, safe='')}"
        is_atom = any(name in ATOM for name, _ in self._query)
        self.is_whole = (self._is_group or "/" in self._name) and not is_atom

    @property
    def title(self) -> str:
        return f"{self._name} {self._kind.replace('_', ' ')}"

    def get(self, number: int) -> Bug | None:
        return self._get(ISSUES, number)

    def get_merge_request(self, number: int) -> Bug | None:
        return self._get(MERGE_REQUESTS, number)

    def _get(self, kind: str, number: int) -> Bug | None:
        if self._is_group:
            raise PluginError(_("a room's tracker must be a project, not a group"))
        response = self._fetch(f"{self._api}/{kind}/{number}", [])
        if response.status == 404:
            return None
        with self._reading(response) as issue:
            return None if issue.get("confidential") else self._bug(issue, kind)

    def pages(self) -> Iterator[list[Bug]]:
        query = [*self._filters(), ("order_by", "created_at"), ("sort", "desc")]
        page = "1"
        while page:
            paging = [("per_page", "100"), ("page", page)]
            response = self._fetch(f"{self._api}/{self._kind}", query + paging)
            yield self._list(response, lambda issue: self._bug(issue, self._kind))
            page = response.headers.get("x-next-page", "")

    def _filters(self) -> Query:
        filters: dict[str, str] = {}
        for given, value in self._query:
            if given in LAYOUT:
                continue
            if not (name := FILTERS[self._kind].get(given.removesuffix("[]"))):
                raise PluginError(f"there is no filter {given} that I can ask GitLab for")
            if name.endswith(("milestone", "milestone]")) and value in ("Upcoming", "Started"):
                if self._kind == MERGE_REQUESTS:
                    raise PluginError("for merge requests, give the milestone's title")
                name = name.replace("milestone", "milestone_id")
            if name in filters and "labels" not in name:
                raise PluginError(f"{given} may be given only once")
            value = value.lower() if name == "issue_type" else value
            filters[name] = f"{filters[name]},{value}" if name in filters else value
        return list(filters.items())

    def _bug(self, issue: dict[str, Any], kind: str) -> Bug:
        sign = "!" if kind == MERGE_REQUESTS else "#"
        project = issue["references"]["relative"].rpartition(sign)[0] if self._is_group else ""
        return Bug(
            int(issue["iid"]),
            str(issue["title"]),
            "open" if issue["state"] == "opened" else str(issue["state"]),
            str(issue["web_url"]),
            read_time(issue["created_at"]),
            str(issue["author"]["username"]) if issue.get("author") else None,
            str(issue.get("description") or ""),
            [str(label) for label in issue.get("labels") or ()],
            prefix=project + sign,
        )
