"""A plugin's side of each call: JSON values in, the hook run, JSON values out."""

from binascii import a2b_base64, b2a_base64
from collections.abc import Callable, Iterable
from dataclasses import fields
from datetime import UTC, datetime
from typing import Any

from feedhost.sdk.dates import from_unix_time
from feedhost.sdk.values import (
    Address,
    Call,
    Delivery,
    Document,
    Enclosure,
    Feed,
    Item,
    Page,
    Picture,
    Place,
    Rights,
)
from feedhost.sdk.web import WebRequest, WebResponse

Json = dict[str, Any]

_FIELDS = [each.name for each in fields(Item) if each.init]
_TIMES = ("published", "updated")
_TEXTS = {each.name for each in fields(Item) if each.type == str | None}


def read_item(data: Json) -> Item:
    item = Item(**{name: data[name] for name in _FIELDS if name in data})
    for name in _TIMES:
        if data[name] is not None:
            setattr(item, name, from_unix_time(data[name], data["date_only"]))
    item.tags = list(item.tags)
    item.enclosures = [Enclosure(*each) for each in item.enclosures]
    item.pictures = [Picture(*each) for each in item.pictures]
    item.fields = [(name, text) for name, text in item.fields]
    item.place = item.place and Place(*item.place)
    item._received = write_item(item)
    return item


def write_item(item: Item) -> Json:
    data = {name: getattr(item, name) for name in _FIELDS}
    if type(data["id"]) is int:  # as it is in most services' JSON
        data["id"] = str(item.id)
    for name, value in data.items():
        if value is None or isinstance(value, str):
            continue
        if name in _TEXTS:
            raise TypeError(f"an Item's {name} is text or None, not {type(value).__name__}")
        if isinstance(value, datetime):
            data[name] = int(value.replace(tzinfo=value.tzinfo or UTC).timestamp())
        elif isinstance(value, list | set):
            data[name] = list(value)
    data["date_only"] = getattr(item.published or item.updated, "date_only", False)
    return data


def changes(item: Item) -> Json:
    """Only what the plugin changed, so that it cannot undo what another one did meanwhile."""
    before = item._received
    return {name: value for name, value in write_item(item).items() if value != before.get(name)}


def lines(reply: str | Iterable[str] | None) -> list[str]:
    texts = [reply] if isinstance(reply, str) else reply or ()
    return [line for text in texts for line in text.splitlines() if line.strip()]


def run(kind: str, hook: Callable[..., Any], arguments: Json) -> Any:
    items = [read_item(data) for data in arguments.get("items", ())]
    match kind:
        case "command" | "listener":
            call = arguments["call"]
            return lines(hook(Call(**{**call, "rights": Rights(call["rights"])})))
        case "before_store":
            hook(Feed(**arguments["feed"]), list(items))
            return [None if item.dropped else changes(item) for item in items]
        case "after_store":
            hook(Feed(**arguments["feed"]), read_item(arguments["item"]))
        case "source":
            return write_document(
                hook(Page(**{**arguments, "body": a2b_base64(arguments["body"])}))
            )
        case "claim":
            last_read = arguments["last_read"] and datetime.fromtimestamp(
                arguments["last_read"], UTC
            )
            return write_document(hook(Address(**{**arguments, "last_read": last_read})))
        case "destination":
            feed, item = Feed(**arguments["feed"]), read_item(arguments["item"])
            hook(Delivery(arguments["name"], feed, item, arguments["text"]))
        case "widget":
            return [hook(item) for item in items]
        case "view":
            return hook(Feed(**arguments["feed"]), read_item(arguments["item"]))
        case "timer":
            hook()
        case "web":
            request = WebRequest(**{**arguments, "body": a2b_base64(arguments["body"])})
            return _response(hook(request))
    return None


def _response(answer: str | WebResponse | None) -> Json:
    if answer is None or isinstance(answer, str):
        answer = WebResponse(answer or "", 204 if answer is None else 200)
    if not isinstance(answer, WebResponse):
        raise TypeError("a route returns text, a WebResponse or None")
    body, kind = answer.body, answer.content_type
    if isinstance(body, str):
        body, kind = body.encode(), f"{kind.partition(';')[0]}; charset=utf-8"
    return {**vars(answer), "body": b2a_base64(body, newline=False).decode(), "content_type": kind}


def write_document(document: Document | None) -> Json | None:
    if document is None:
        return None
    items = [write_item(item) for item in document.items]
    return {"title": document.title, "link": document.link, "items": items}
