"""GitHub's payloads. Gitea's are modelled on them, and share most of this."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from urllib.parse import quote

from . import events
from .bodies import Json
from .events import Commit, Event, Ignored, Push, Repository, Topic, User

Readers = Mapping[str, Callable[[Json], Event]]

FAILURES = ("failure", "error", "timed_out", "startup_failure")
VERDICTS = {"approved": "approved", "changes_requested": "rejected", "commented": "commented"}


def read(name: str, payload: Json) -> tuple[Repository, Event]:
    if name == "ping":
        raise Ignored("a ping, whose signature is right")
    return read_with(READERS, name, payload)


def read_with(readers: Readers, name: str, payload: Json) -> tuple[Repository, Event]:
    if name not in readers:
        raise Ignored(f"{name} events make no line")
    event = readers[name](payload)
    return repository(payload), event


def repository(payload: Json) -> Repository:
    data = payload["repository"]
    public = (
        data.get("private") is False
        and not data.get("internal")
        and data.get("visibility", "public") == "public"
        and (data.get("owner") or {}).get("visibility", "public") == "public"
    )
    return Repository(data["name"], data["html_url"], private=not public)


def user(data: Json | None) -> User:
    """A deleted account is null. Gitea's own accounts, such as its Actions', have ids below -1."""
    if not data:
        return User("somebody")
    name = data["login"]
    return User(name, data.get("type") == "Bot" or data.get("id", 0) < -1 or events.is_bot(name))


def commits(payload: Json) -> list[Commit]:
    return [Commit(each["id"], each["message"], each["url"]) for each in payload["commits"] or ()]


def topic(data: Json) -> Topic:
    is_pull = "base" in data or bool(data.get("pull_request"))
    return Topic(
        kind="pr" if is_pull else "issue",
        name=f"{'PR' if is_pull else 'issue'} #{data['number']}",
        title=data["title"],
        link=data["html_url"],
        text=data.get("body") or "",
        labels=[label["name"] for label in data.get("labels") or ()],
        author=user(data["user"]).name if data.get("user") else "",
        source=data.get("head", {}).get("ref", ""),
        target=data.get("base", {}).get("ref", ""),
        draft=bool(data.get("draft")),
    )


def action(payload: Json, *wanted: str) -> str:
    if payload["action"] not in wanted:
        raise Ignored(f"the action {payload['action']} makes no line")
    return str(payload["action"])


def issue(payload: Json) -> Event:
    what, data = action(payload, "opened", "closed", "reopened"), payload["issue"]
    reasons = {"not_planned": "not planned", "duplicate": "a duplicate"}
    reason = reasons.get(data.get("state_reason"), "") if what == "closed" else ""
    return events.changed(user(payload["sender"]), what, topic(data), reason)


def pull_request(payload: Json) -> Event:
    what = action(payload, "opened", "closed", "reopened", "ready_for_review")
    data = payload["pull_request"]
    what = "merged" if what == "closed" and data["merged"] else what.removesuffix("_for_review")
    return events.changed(user(payload["sender"]), what, topic(data))


def issue_comment(payload: Json) -> Event:
    return _comment(payload, topic(payload.get("pull_request") or payload["issue"]))


def release(payload: Json) -> Event:
    # "released" comes beside "published", and alone when a pre-release becomes a release.
    action(payload, "published", "released")
    data = payload["release"]
    if data["draft"]:
        raise Ignored("the release is a draft")
    event = events.released(
        user(payload["sender"]),
        data["tag_name"],
        data["name"] or "",
        data["html_url"],
        data["body"] or "",
        early=data["prerelease"],
    )
    return replace(event, key=f"release {data['id']} {data['prerelease']}")


def workflow_run(payload: Json) -> Event:
    action(payload, "completed")
    run = payload["workflow_run"]
    _must_have_failed(run["conclusion"])
    name = run.get("name") or (payload.get("workflow") or {}).get("name") or "The build"
    commit = Commit(run["head_sha"], run.get("display_title") or "")
    branch = run.get("head_branch") or ""
    return events.failed(user(payload["sender"]), name, branch, commit, run["html_url"])


def status(payload: Json) -> Event:
    _must_have_failed(payload["state"])
    sha, data = payload["sha"], payload["commit"]
    heads = (each["name"] for each in payload.get("branches", ()) if each["commit"]["sha"] == sha)
    commit = Commit(sha, data.get("commit", data)["message"])
    link = payload["target_url"] or f"{repository(payload).link}/commit/{sha}"
    # The sender is the build service, and its being a bot says nothing about the commit.
    return events.failed(None, payload["context"], next(heads, ""), commit, link)


def _check_run(payload: Json) -> Event:
    action(payload, "completed")
    run = payload["check_run"]
    _must_have_failed(run["conclusion"])
    if run["app"].get("slug") == "github-actions":
        raise Ignored("the workflow's run tells of its jobs")
    suite, commit = run["check_suite"], Commit(run["head_sha"], run["output"].get("title") or "")
    event = events.failed(None, run["name"], suite["head_branch"] or "", commit, run["html_url"])
    return replace(event, key=f"checks {suite['id']}")


def _push(payload: Json) -> Event:
    repo, listed = repository(payload), commits(payload)
    name = events.split_ref(payload["ref"])[1]
    if name.startswith("gh-readonly-queue/"):
        raise Ignored("the branch is the merge queue's")
    push = Push(
        payload["ref"],
        payload["before"],
        payload["after"],
        listed,
        len(listed),
        compare_link=payload["compare"],
        ref_link=f"{repo.link}/tree/{quote(name)}",
        forced=payload["forced"],
    )
    return events.pushed(user(payload.get("sender")), push, repo)


def _review(payload: Json) -> Event:
    action(payload, "submitted")
    data, about = payload["review"], topic(payload["pull_request"])
    verdict, text = VERDICTS[data["state"].lower()], data["body"] or ""
    if verdict == "commented" and not text:
        raise Ignored("the review is only a wrapper for its comments")
    event = events.reviewed(user(payload["sender"]), verdict, about, text, data["html_url"])
    return replace(event, whole=f"review {data['id']}")


def _review_comment(payload: Json) -> Event:
    event, data = _comment(payload, topic(payload["pull_request"])), payload["comment"]
    review = data["pull_request_review_id"]
    return replace(event, key=f"review {review}", part_of=f"review {review}") if review else event


def _commit_comment(payload: Json) -> Event:
    name = f"commit {payload['comment']['commit_id'][:7]}"
    return _comment(payload, Topic("commit", name, "", ""))


def _comment(payload: Json, about: Topic) -> Event:
    action(payload, "created")
    data = payload["comment"]
    return events.commented(user(payload["sender"]), about, data["body"] or "", data["html_url"])


def _must_have_failed(outcome: str | None) -> None:
    if outcome not in FAILURES:
        raise Ignored("the build has not failed")


# A push tells all that create and delete do, and a workflow's run all that its jobs do.
READERS: Readers = {
    "push": _push,
    "release": release,
    "issues": issue,
    "pull_request": pull_request,
    "pull_request_review": _review,
    "pull_request_review_comment": _review_comment,
    "issue_comment": issue_comment,
    "commit_comment": _commit_comment,
    "workflow_run": workflow_run,
    "check_run": _check_run,
    "status": status,
}
