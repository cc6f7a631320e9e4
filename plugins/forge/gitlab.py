"""GitLab's payloads."""

from collections.abc import Callable
from urllib.parse import quote

from . import events
from .bodies import Json
from .events import Commit, Event, Ignored, Push, Repository, Topic, User

PUBLIC = 20  # a visibility level; internal is 10 and private 0
ACTIONS = {"open": "opened", "close": "closed", "reopen": "reopened", "merge": "merged"}


def read(name: str, payload: Json) -> tuple[Repository, Event]:
    reader = READERS.get(payload.get("object_kind", ""))
    if reader is None or not payload.get("project"):  # a group's epics have none
        raise Ignored(f"this {name} makes no line")
    if name.startswith("Confidential") or _is_confidential(payload):
        raise Ignored("it is confidential")
    return _repository(payload), reader(payload)


def _is_confidential(payload: Json) -> bool:
    """Kept even from some who can see the project, and so from its rooms."""
    parts = (payload.get(key) or {} for key in ("object_attributes", "issue"))
    marked = any(part.get("confidential") or part.get("internal") for part in parts)
    return marked or payload.get("event_type", "").startswith("confidential")


def _repository(payload: Json) -> Repository:
    data = payload["project"]
    name = data["path_with_namespace"].rpartition("/")[2]
    return Repository(name, data["web_url"], private=data.get("visibility_level") != PUBLIC)


def _user(name: str) -> User:
    return User(name, events.is_bot(name))


def _topic(data: Json) -> Topic:
    is_merge = "target_branch" in data
    return Topic(
        kind="pr" if is_merge else "issue",
        name=f"MR !{data['iid']}" if is_merge else f"issue #{data['iid']}",
        title=data["title"],
        link=data.get("url", ""),
        text=data.get("description") or "",
        labels=[label["title"] for label in data.get("labels") or ()],
        source=data.get("source_branch", ""),
        target=data.get("target_branch", ""),
        draft=bool(data.get("draft")),
    )


def _push(payload: Json) -> Event:
    ref, before, after = payload["ref"], payload["before"], payload["after"]
    repo, name = _repository(payload), events.split_ref(ref)[1]
    commits = [Commit(each["id"], each["message"], each["url"]) for each in payload["commits"]]
    commits.sort(key=lambda commit: commit.id == after)  # its test button sends the newest first
    push = Push(
        ref,
        before,
        after,
        commits,
        payload["total_commits_count"],
        compare_link=f"{repo.link}/-/compare/{before[:12]}...{after[:12]}",
        ref_link=f"{repo.link}/-/tree/{quote(name)}",
    )
    return events.pushed(_user(payload.get("user_username") or payload["user_name"]), push, repo)


def _change(payload: Json) -> Event:
    data, user = payload["object_attributes"], _user(payload["user"]["username"])
    about = _topic({"labels": payload.get("labels")} | data)
    action = data.get("action", "open")  # the test button sends none
    if action in ACTIONS:
        return events.changed(user, ACTIONS[action], about)
    if action in ("approval", "approved"):  # the second is for the last approval that is needed
        return events.reviewed(user, "approved", about, "", about.link)
    if action == "update" and payload["changes"].get("draft", {}).get("previous"):
        return events.changed(user, "ready", about)
    raise Ignored(f"the action {action} makes no line")


def _note(payload: Json) -> Event:
    data = payload["object_attributes"]
    if data.get("system") or data.get("action", "create") != "create":
        raise Ignored("it is not a new comment")
    if found := payload.get("merge_request") or payload.get("issue"):
        about = _topic(found)
    elif found := payload.get("commit"):
        commit = Commit(found["id"], found["message"])
        about = Topic("commit", f"commit {commit.id[:7]}", commit.subject, found["url"])
    else:
        raise Ignored("a snippet may be private")
    return events.commented(_user(payload["user"]["username"]), about, data["note"], data["url"])


def _release(payload: Json) -> Event:
    if payload["action"] != "create":
        raise Ignored(f"the action {payload['action']} makes no line")
    name, notes = payload["name"] or "", payload["description"] or ""
    return events.released(None, payload["tag"], name, payload["url"], notes)


def _pipeline(payload: Json) -> Event:
    data = payload["object_attributes"]
    if data["status"] != "failed":
        raise Ignored("the build has not failed")
    jobs = [
        job["name"]
        for job in payload["builds"]
        if job["status"] == "failed" and not job.get("allow_failure")
    ]
    user = _user(payload["user"]["username"]) if payload.get("user") else None
    commit = Commit(data["sha"], (payload.get("commit") or {}).get("message", ""))
    link = f"{_repository(payload).link}/-/pipelines/{data['id']}"
    return events.failed(user, "Pipeline", data["ref"], commit, link, jobs)


READERS: dict[str, Callable[[Json], Event]] = {
    "push": _push,
    "tag_push": _push,
    "release": _release,
    "issue": _change,
    "work_item": _change,
    "merge_request": _change,
    "note": _note,
    "pipeline": _pipeline,
}
