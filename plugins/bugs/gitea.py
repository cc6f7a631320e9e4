"""Gitea's and Forgejo's API, which is close to GitHub's."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from feedhost.sdk import PluginError

from .github import GitHub
from .tracker import Bug

MOST_LABEL_PAGES = 20


class Gitea(GitHub):
    """Its list of issues ignores any label that is not the repository's own, by name.

    That leaves out a mistyped one, an organisation's, and the numbers in its own pages' addresses.
    So the issues are filtered here as well.
    """

    SCHEME = "token"
    LISTING = (("type", "issues"), ("limit", "50"))

    @property
    def _api(self) -> str:
        return f"{self._site}/api/v1"

    def pages(self) -> Iterator[list[Bug]]:
        for count, page in enumerate(self._issue_pages(self._labels)):
            if not count and not any(bug.is_wanted for bug in page):
                self._check_labels()  # one may have been renamed since the feed was added
            yield page

    def check_filters(self) -> None:
        if any(map(_is_excluded, self._labels)):
            self._check_labels()  # a page of wanted issues says nothing about these

    def _check_labels(self) -> None:
        unknown, owner = self._labels, self._repository.partition("/")[0]
        for holder in (f"repos/{self._repository}", f"orgs/{owner}"):
            url = f"{self._api}/{holder}/labels"
            for page in range(1, MOST_LABEL_PAGES + 1):
                if not unknown:
                    return
                response = self._fetch(url, [("limit", "50"), ("page", str(page))])
                if response.status in (401, 403):  # the token may read issues alone
                    return
                if response.status == 404 or not (labels := self._list(response, _spellings)):
                    break
                known = set().union(*labels)
                unknown = [each for each in unknown if _plain(each) not in known]
        if unknown:
            raise PluginError(f"{self._repository} has no label {unknown[0]}")

    def _bug(self, issue: dict[str, Any]) -> Bug:
        bug = super()._bug(issue)
        has = set().union(*map(_spellings, issue.get("labels") or ()))
        fits = all((_plain(each) in has) != _is_excluded(each) for each in self._labels)
        return replace(bug, is_wanted=bug.is_wanted and fits)


def _spellings(label: dict[str, Any]) -> set[str]:
    return {str(label["name"]).casefold(), str(label.get("id"))}


def _is_excluded(label: str) -> bool:
    return label.startswith("-") and label[1:].isdecimal()


def _plain(label: str) -> str:
    return label[1:] if _is_excluded(label) else label.casefold()
