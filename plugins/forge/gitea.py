"""Where Gitea's and Forgejo's payloads differ from GitHub's."""

from functools import partial
from urllib.parse import quote

from . import events, github
from .bodies import Json
from .events import Commit, Event, Ignored, Push, Repository


def read(name: str, payload: Json) -> tuple[Repository, Event]:
    if name == "action_run_failure":  # Forgejo's, which has the repository inside the run
        return github.repository(payload["run"]), _action_run(payload["run"])
    return github.read_with(READERS, name, payload)


def _push(payload: Json) -> Event:
    ref, before, after = payload["ref"], payload["before"], payload["after"]
    if events.is_null(after):
        raise Ignored("the delete event tells of this")
    repo, (kind, name) = github.repository(payload), events.split_ref(ref)
    commits = github.commits(payload)[::-1]
    # For a new branch it counts the last ten commits, new or not.
    count = 0 if events.is_null(before) else payload.get("total_commits", len(commits))
    link = f"{repo.link}/src/{kind}/{quote(name)}"
    push = Push(ref, before, after, commits, count, payload["compare_url"], link)
    return events.pushed(github.user(payload["sender"]), push, repo)


def _delete(payload: Json) -> Event:
    user, repo = github.user(payload["sender"]), github.repository(payload)
    return events.deleted(user, payload["ref_type"], payload["ref"], repo)


def _review(verdict: str, payload: Json) -> Event:
    about, text = github.topic(payload["pull_request"]), payload["review"]["content"]
    return events.reviewed(github.user(payload["sender"]), verdict, about, text, about.link)


def _status(payload: Json) -> Event:
    if "/actions/runs/" in (payload["target_url"] or ""):
        raise Ignored("the workflow's run tells of its jobs")
    return github.status(payload)


def _action_run(run: Json) -> Event:
    user, commit = github.user(run.get("trigger_user")), Commit(run["commit_sha"], run["title"])
    return events.failed(user, run["workflow_id"], run["prettyref"], commit, run["html_url"])


READERS: github.Readers = {
    "push": _push,
    "delete": _delete,
    "release": github.release,
    "issues": github.issue,
    "pull_request": github.pull_request,
    "pull_request_approved": partial(_review, "approved"),
    "pull_request_rejected": partial(_review, "rejected"),
    "pull_request_comment": partial(_review, "commented"),
    "issue_comment": github.issue_comment,
    "workflow_run": github.workflow_run,
    "status": _status,
}
