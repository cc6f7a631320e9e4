"""An event as an item of its hook's feed."""

import re
from html import escape

from feedhost.sdk import Item

from .events import Event, Repository

TAG_WORDS = {
    *("push", "tag", "release", "issue", "pr", "review", "comment", "build"),
    *("created", "deleted", "forced", "published", "prerelease", "failed"),
    *("opened", "closed", "reopened", "merged", "ready", "draft"),
    *("approved", "rejected", "commented", "bot"),
}


def item_of(event: Event, id: str, repository: Repository, hook: str) -> Item:
    author = event.user.name if event.user else None
    if not all(isinstance(each, str | None) for each in (event.link, author)):
        raise TypeError("a link or a name is not text")  # now, and not once it has waited
    tags = [*event.tags, *["bot"] * bool(event.user and event.user.bot)]
    tags += [_named_tag("branch", event.branch)] if event.branch else []
    tags += [_named_tag("label", label) for label in event.labels]
    # The line starts with the hook's name, and one hook may serve many repositories.
    prefix = "" if repository.name.lower() == hook.lower() else f"{repository.name}: "
    return Item(
        id=id,
        title=prefix + event.title,
        link=event.link,
        author=author,
        content=as_html(event.text),
        tags=tags,
    )


def as_html(text: str) -> str | None:
    lines = escape(text.strip()).splitlines()
    return f"<p>{'<br>'.join(lines)}</p>" if lines else None


def _named_tag(kind: str, name: str) -> str:
    """Queries match words, and `tag:release` must not find a push to the branch release/1.0."""
    apart = re.sub(r"[^\W_]+", lambda word: word[0] + kind * (word[0].lower() in TAG_WORDS), name)
    return f"{kind}:{apart}"
