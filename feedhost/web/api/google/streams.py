"""Which items a stream has: a feed's, a folder's, or those in some state."""

from collections.abc import Sequence
from typing import TypeVar

from msgspec.structs import replace
from sqlalchemy import Connection

from feedhost.actions import app_syncs
from feedhost.actions.app_syncs import Wanted
from feedhost.actions.errors import NotFound
from feedhost.config.duration import MINUTE
from feedhost.net.urls import without_password
from feedhost.problems import FeedhostError
from feedhost.store.announcing import subscriptions
from feedhost.store.announcing.subscriptions import Subscription
from feedhost.store.readers import app_feeds
from feedhost.store.readers.selections import Selection
from feedhost.store.readers.users import User
from feedhost.web.api.google import identifiers
from feedhost.web.api.google.form import Form
from feedhost.web.api.google.identifiers import STATE, Stream

F = TypeVar("F", Subscription, app_feeds.AppFeed)

READING_LIST = f"{STATE}reading-list"
MOST_FILTERS = 20
# The field of `Selection` that each state stands for, and its value.
STATES = {
    "read": ("unread", False),
    "unread": ("unread", True),
    "kept-unread": ("unread", True),
    "fresh": ("unread", True),
    "starred": ("flagged", True),
}
_NEVER = ("broadcast", "broadcast-friends", "like")  # states that no item has here
_NOTHING = Selection(feed_ids=())


def wanted(conn: Connection, user: User, stream: str, form: Form, most: int, now: float) -> Wanted:
    """By the stream, and the parameters that narrow and page it."""
    selection, scope = selected(conn, user, stream)
    included, excluded = form.all("it"), form.all("xt")
    if len(included) + len(excluded) > MOST_FILTERS:
        raise FeedhostError("google_reader.too_many_filters", most=MOST_FILTERS)
    feed_ids = selection.feed_ids
    for texts, keep in (included, True), (excluded, False):
        for text in texts:
            selection = _narrowed(conn, user, selection, text, keep)
    until = identifiers.seconds(form.number("nt"))
    is_part = (
        selection.unread is False
        or selection.flagged
        or selection.feed_ids != feed_ids
        or (until and until < now - MINUTE)
    )
    if selection.flagged and selection.feed_ids is None and not form.get("unfollowed"):
        # Read You cannot store an item whose feed is not among the subscriptions.
        selection = replace(selection, feed_ids=subscriptions.feed_ids(conn, user.room))
    if (order := form.get("r")) not in ("", "d", "n", "o", "a"):
        raise FeedhostError("google_reader.bad_order")
    return Wanted(
        replace(selection, found_before=until and until + 1),
        None if is_part else scope,
        identifiers.seconds(form.number("ot")),
        oldest_first=order == "o",
        past=form.number("c"),
        most=most,
    )


def selected(conn: Connection, user: User, text: str) -> tuple[Selection, str | None]:
    """The stream's items, and its scope for `app_syncs`."""
    stream = identifiers.stream(text)
    if stream.kind == "state":
        return _in_state(stream)
    followed = app_feeds.followed(conn, user)
    if stream.kind == "feed":
        feed_id = feeds_named(followed, [stream.name])[0].feed_id
        return Selection(feed_ids={feed_id}), app_syncs.feed_scope(feed_id)
    for folder in stream.name, stream.name.replace("+", " "):  # as some apps spell it in a path
        if inside := {each.feed_id for each in followed if folder in each.folders}:
            return Selection(feed_ids=inside), app_syncs.folder_scope(folder)
    raise NotFound("actions.no_such_folder")


def feeds_named(followed: Sequence[F], names: Sequence[str]) -> list[F]:
    """By their ids or addresses."""
    known = {without_password(each.url): each for each in followed}
    known |= {name: each for each in followed for name in (each.url, str(each.feed_id))}
    if not known.keys() >= set(names):
        raise NotFound("actions.feed_not_followed")
    return [known[name] for name in names]


def _in_state(stream: Stream) -> tuple[Selection, str | None]:
    if stream.name == "reading-list":
        return Selection(), app_syncs.EVERYTHING
    if stream.name in _NEVER:
        return _NOTHING, None
    if stream.name not in STATES:
        raise FeedhostError("google_reader.bad_stream", text=STATE + stream.name[:80])
    field, value = STATES[stream.name]
    return replace(Selection(), **{field: value}), app_syncs.EVERYTHING


def _narrowed(conn: Connection, user: User, within: Selection, text: str, keep: bool) -> Selection:
    """To the items that are in this other stream too, or else to those that are not."""
    other, _ = selected(conn, user, text)
    for field in "unread", "flagged":
        if (value := getattr(other, field)) is not None:
            if getattr(within, field) == (value != keep):  # it asks for the opposite
                return _NOTHING
            return replace(within, **{field: value == keep})
    if other.feed_ids is None:
        return within if keep else _NOTHING
    mine = subscriptions.feed_ids(conn, user.room) if within.feed_ids is None else within.feed_ids
    return replace(within, feed_ids={each for each in mine if (each in other.feed_ids) == keep})
