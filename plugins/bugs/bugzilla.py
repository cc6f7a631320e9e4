"""Bugzilla's REST API."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from urllib.parse import quote

from feedhost.sdk import PluginError, Response

from .tracker import Bug, Query, Tracker, read_time

# What a search's address may hold besides the names of fields.
_NO_FIELD = re.compile(
    r"[fovjn]\d+|j_top|(field|type|value|negate)[-\d]+|email\w*\d|chfield\w*|deadline(from|to)"
    r"|(attach_data|attachments|flagtypes|longdescs|requestees|setters)_\w+|bugidtype|changedin"
    r"|quicksearch|columnlist|format|title|known_name|query_based_on|cmdtype|namedcmd|remaction|tweak"
    r"|human|classification|votes|Bugzilla_\w+|api_key|token|login|password"
    # The API's own names for fields.
    r"|blocks|creation_time|creator|depends_on|dupe_of|id|is_confirmed|last_change_time|platform"
    r"|severity|status|summary|url|whiteboard"
)


class Bugzilla(Tracker):
    HEADER = "x-bugzilla-api-key"
    FIELDS = "id,summary,status,resolution,creation_time,creator_detail,creator,component,keywords"
    PAGE = 100
    HIDDEN = (100, 101, 102)  # its codes for a bug that does not exist, or may not be seen
    UNKNOWN_FIELD = 51
    MOST_REQUESTS = 20
    OURS = ("order", "limit", "offset", "include_fields", "list_id", "ctype", "query_format")

    @property
    def title(self) -> str:
        return f"{dict(self._query).get('product', self._host)} bugs"

    def get(self, number: int) -> Bug | None:
        response = self._ask(f"/{number}", [])
        if _code(response) in self.HIDDEN:
            return None
        return next(iter(self._bugs(response)), None)

    def check_filters(self) -> None:
        """Bugzilla ignores a field or a status that it does not know, and lists every bug."""
        for name in dict.fromkeys(name.removesuffix("_type") for name, _ in self._filters):
            if not _NO_FIELD.fullmatch(name) and _code(self._field(name)) == self.UNKNOWN_FIELD:
                raise PluginError(f"{self._host} has no field {name}")
        statuses = [value for name, value in self._filters if name in ("bug_status", "status")]
        if statuses and dict(self._filters).get("bug_status_type", "anyexact") == "anyexact":
            with self._reading(self._field("bug_status")) as answer:
                known = [value["name"] for value in answer["fields"][0]["values"]]
            for status in statuses:
                if status.strip() not in (*known, "__open__", "__closed__", "__all__"):
                    raise PluginError(f"{self._host} has no status {status}")

    def pages(self) -> Iterator[list[Bug]]:
        if any(name == "namedcmd" for name, _ in self._query):  # its API would list every bug
            raise PluginError("a saved search cannot be followed; give the address of its terms")
        unsorted: list[Bug] = []
        for page in islice(self._batches(), self.MOST_REQUESTS):
            # A quicksearch for numbers has an order of its own, so its newest may come last.
            if unsorted or page != _newest_first(page):
                unsorted += page
            else:
                yield page
        if unsorted:
            yield _newest_first(unsorted)

    def _batches(self) -> Iterator[list[Bug]]:
        """A site may give fewer than the limit, or ignore it: the end is a page of nothing new."""
        query = [*self._filters, ("order", "bug_id DESC"), ("limit", str(self.PAGE))]
        seen: set[int] = set()
        offset = 0
        while True:
            page = self._bugs(self._ask("", [*query, ("offset", str(offset))]))
            if not (new := [bug for bug in page if bug.number not in seen]):
                return
            yield new
            seen.update(bug.number for bug in new)
            offset += len(page)

    @property
    def _filters(self) -> Query:
        return [(name, value) for name, value in self._query if name not in self.OURS]

    def _field(self, name: str) -> Response:
        return self._rest(f"field/bug/{quote(name, safe='')}", [])

    def _ask(self, path: str, query: Query) -> Response:
        return self._rest(f"bug{path}", [*query, ("include_fields", self.FIELDS)])

    def _rest(self, path: str, query: Query) -> Response:
        if key := self._headers.get(self.HEADER):
            query = [*query, ("Bugzilla_api_key", key)]  # Bugzilla 5.0 does not read the header.
        return self._fetch(f"{self._site}/rest/{path}", query)

    def _bugs(self, response: Response) -> list[Bug]:
        with self._reading(response) as answer:
            return [
                Bug(
                    int(bug["id"]),
                    str(bug["summary"]),
                    f"{bug['status']} {bug.get('resolution') or ''}".strip().lower(),
                    f"{self._site}/show_bug.cgi?id={int(bug['id'])}",
                    read_time(bug["creation_time"]),
                    str(bug.get("creator_detail", {}).get("real_name") or "") or None,
                    "",
                    [str(each) for each in (bug.get("component", ""), *bug.get("keywords", ()))],
                )
                for bug in answer["bugs"]
            ]


def _code(response: Response) -> object:
    with suppress(PluginError, AttributeError):
        return response.json().get("code")
    return None


def _newest_first(bugs: list[Bug]) -> list[Bug]:
    return sorted(bugs, key=lambda bug: -bug.number)
