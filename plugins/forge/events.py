"""What happened on a forge, worded the same for all of them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

TITLE_LENGTH = 150
ASIDE_LENGTH = 50  # of a title in brackets, before a comment
EXCERPT_LENGTH = 120
COMMITS_LISTED = 50

_NOT_SAID = re.compile(r"<!--.*?(?:-->|\Z)|^>[^\n]*|^```\w*|^#+ ", re.S | re.M)


class Ignored(Exception):
    """An event that makes no line. The sender is told why, and that all is well."""


@dataclass(frozen=True)
class Repository:
    name: str
    link: str
    private: bool


@dataclass(frozen=True)
class User:
    name: str
    bot: bool = False


@dataclass(frozen=True)
class Commit:
    id: str
    message: str
    link: str = ""

    @property
    def subject(self) -> str:
        return _shortened(self.message.strip().partition("\n")[0], TITLE_LENGTH)


@dataclass(frozen=True)
class Topic:
    """An issue, a pull request or a commit."""

    kind: str  # "issue", "pr" or "commit"
    name: str  # "issue #12"
    title: str
    link: str
    text: str = ""
    labels: Sequence[str] = ()
    author: str = ""
    source: str = ""
    target: str = ""
    draft: bool = False


@dataclass(frozen=True)
class Push:
    ref: str
    before: str
    after: str
    commits: Sequence[Commit]  # oldest first, and perhaps only the newest
    count: int  # 0 if it is not known
    compare_link: str
    ref_link: str
    forced: bool = False


@dataclass(frozen=True)
class Event:
    title: str
    link: str
    user: User | None
    tags: Sequence[str]  # its kind and action
    text: str = ""
    branch: str = ""
    labels: Sequence[str] = ()
    key: str = ""  # names it, where several payloads tell of it
    part_of: str = ""  # a larger event that may arrive beside it, and is then said in its place
    whole: str = ""  # what its parts call it


def pushed(user: User, push: Push, repository: Repository) -> Event:
    kind, name = split_ref(push.ref)
    if is_null(push.after):
        return deleted(user, kind, name, repository)
    if kind == "tag":
        action, verb = ("created", "tagged") if is_null(push.before) else ("forced", "moved tag")
        title, release = f"{user.name} {verb} {name}", f"release {name}" * is_null(push.before)
        return Event(title, push.ref_link, user, ["tag", action], part_of=release)

    commits = "1 commit" if push.count == 1 else f"{push.count} commits"
    link, tags = push.compare_link, ["push", "forced"] if push.forced else ["push"]
    verb = "force-pushed" if push.forced else "pushed"
    if is_null(push.before):
        what = f"created branch {name}" + (f" with {commits}" if push.count else "")
        link, tags = push.ref_link, ["push", "created"]
    elif push.count:
        what = f"{verb} {commits} to {name}"
    else:
        what, link, tags = f"reset {name} to {push.after[:7]}", push.ref_link, ["push", "forced"]
    if push.commits:
        newest = push.commits[-1]
        what += (", the last: " if push.count > 1 else ": ") + newest.subject
        link = newest.link if push.count == 1 else link
    listed = "\n".join(f"{each.id[:7]} {each.subject}" for each in push.commits[-COMMITS_LISTED:])
    return Event(f"{user.name} {what}", link, user, tags, listed, name)


def deleted(user: User, kind: str, name: str, repository: Repository) -> Event:
    tags, branch = (["tag", "deleted"], "") if kind == "tag" else (["push", "deleted"], name)
    return Event(f"{user.name} deleted {kind} {name}", repository.link, user, tags, branch=branch)


def released(
    user: User | None, tag: str, name: str, link: str, notes: str, *, early: bool = False
) -> Event:
    kind = "pre-release" if early else "release"
    what = f"{user.name} published {kind}" if user else f"New {kind}"
    if tag.removeprefix("v") in name:
        title = f"{what} {_shortened(name, TITLE_LENGTH)}"
    else:
        title = _titled(f"{what} {tag}", name)
    tags = ["release", "published"] + ["prerelease"] * early
    return Event(title, link, user, tags, notes, whole=f"release {tag}")


def changed(user: User, action: str, topic: Topic, reason: str = "") -> Event:
    """`action` is opened, closed, reopened, merged or ready."""
    name = f"draft {topic.name}" if topic.draft else topic.name
    if action == "ready":
        what = f"marked {topic.name} ready for review"
    elif action == "merged":
        whose = f"{topic.author}'s " if topic.author not in ("", user.name) else ""
        what = f"merged {whose}{topic.name} into {topic.target}"
    elif action == "opened" and topic.target:
        fork = f"{user.name}:" if topic.source == topic.target else ""
        what = f"opened {name} ({fork}{topic.source} → {topic.target})"
    else:
        what = f"{action} {name}" + (f" as {reason}" if reason else "")
    tags = [topic.kind, action] + ["draft"] * topic.draft
    title = _titled(f"{user.name} {what}", topic.title)
    return Event(title, topic.link, user, tags, topic.text, topic.target, topic.labels)


def commented(user: User, topic: Topic, text: str, link: str) -> Event:
    return _remark(user, "commented on", ["comment"], topic, text, link)


def reviewed(user: User, verdict: str, topic: Topic, text: str, link: str) -> Event:
    """`verdict` is approved, rejected or commented."""
    verb = {"approved": "approved", "rejected": "asked for changes to", "commented": "reviewed"}
    return _remark(user, verb[verdict], ["review", verdict], topic, text, link)


def failed(
    user: User | None, name: str, branch: str, commit: Commit, link: str, jobs: Sequence[str] = ()
) -> Event:
    what = f"{name} failed"
    what += f" ({_shortened(', '.join(jobs), ASIDE_LENGTH)})" if jobs else ""
    what += f" on {branch}" if branch else ""
    title = _titled(f"{what} at {commit.id[:7]}", commit.subject)
    return Event(title, link, user, ["build", "failed"], branch=branch)


def split_ref(ref: str) -> tuple[str, str]:
    for kind, prefix in (("branch", "refs/heads/"), ("tag", "refs/tags/")):
        if ref.startswith(prefix):
            return kind, ref.removeprefix(prefix)
    raise Ignored(f"{ref} is neither a branch nor a tag")


def is_null(commit: str) -> bool:
    """Before a ref is made, and after it is deleted."""
    return not commit.strip("0")


def is_bot(name: str) -> bool:
    """By the usual names, such as renovate-bot, dependabot[bot] and GitLab's project_1_bot_f00."""
    return bool(re.search(r"(?i)[-_.\[]bot\]?$|^(project|group)_\d+_bot|^renovate$", name))


def _remark(user: User, verb: str, tags: list[str], topic: Topic, text: str, link: str) -> Event:
    title = f"{user.name} {verb} {topic.name}"
    if said := _shortened(_NOT_SAID.sub("", text), EXCERPT_LENGTH):
        aside = f" ({_shortened(topic.title, ASIDE_LENGTH)})" if topic.title else ""
        title += f"{aside}: {said}"
    else:
        title = _titled(title, topic.title)
    return Event(title, link, user, tags, text, topic.target, topic.labels)


def _titled(what: str, title: str) -> str:
    return f"{what}: {_shortened(title, TITLE_LENGTH)}" if title else what


def _shortened(text: str, length: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= length else text[: length - 1].rstrip() + "…"
