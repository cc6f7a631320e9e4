"""A script's own announcement, as JSON or as a form."""

import re
from os import urandom

from feedhost.sdk import Item, WebRequest

from .bodies import Json, Refusal, json_object
from .items import as_html

TEXT_KEYS = ("title", "link", "text", "author", "id")
KEYS = (*TEXT_KEYS, "tags", "private")


def read(request: WebRequest) -> tuple[Item, bool]:
    """The item, and whether it is private."""
    if request.query:
        raise Refusal("give the keys in the body, not in the address")
    fields = _fields(request)
    if unknown := [key for key in fields if key not in KEYS]:
        raise Refusal(f"unknown key {unknown[0][:40]!r}: the keys are {', '.join(KEYS)}")
    given = {key: value for key, value in fields.items() if value is not None}
    if type(given.get("id")) is int:
        given["id"] = str(given["id"])
    if wrong := [key for key in TEXT_KEYS if not isinstance(given.get(key, ""), str)]:
        raise Refusal(f"{wrong[0]} must be text")
    title, link, text, author, id = (given.get(key, "").strip() for key in TEXT_KEYS)
    if not (title or text):
        raise Refusal("give a title or a text")
    if link and not re.fullmatch(r"(?i)https?://\S+", link):
        raise Refusal("link must be an http:// or https:// address")
    private = given.get("private", True)
    if private not in (True, False, "true", "false"):
        raise Refusal("private must be true or false")
    item = Item(
        id=id or urandom(16).hex(),  # tonight's "Backup failed" is not last night's again
        title=title or text.splitlines()[0],
        link=link or None,
        author=author or None,
        content=as_html(text),
        tags=_tags(given.get("tags", [])),
    )
    return item, private in (True, "true")


def _fields(request: WebRequest) -> Json:
    """By the body itself, since `curl -d` calls everything a form."""
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise Refusal("send JSON or a plain form: with curl, use -d and not -F")
    if not re.match(rb"\w+=", request.body):
        return json_object(request.body)
    for key in KEYS:
        if (b"&" + request.body).count(f"&{key}=".encode()) > 1:
            raise Refusal(f"{key} is given twice")
    return request.form()


def _tags(given: object) -> list[str]:
    tags = given.split(",") if isinstance(given, str) else given
    if not (isinstance(tags, list) and all(isinstance(tag, str) for tag in tags)):
        raise Refusal("tags must be a list of texts, or one text with commas")
    return [tag.strip() for tag in tags if tag.strip()]
