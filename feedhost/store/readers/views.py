"""What plugins' views have made of items, and who wants which."""

from collections.abc import Collection

from msgspec import Struct
from msgspec.structs import asdict
from sqlalchemy import Connection, bindparam, select

from feedhost.problems import Problem
from feedhost.room import Room
from feedhost.store.content.items import exists
from feedhost.store.engine.rows import among, columns, insert, upsert
from feedhost.store.schema.feeds import items
from feedhost.store.schema.rooms import subscriptions
from feedhost.store.schema.views import feed_view_choices, item_view_choices, item_views

NEWEST = 20  # of a chosen feed's items, which get the view unasked


class Made(Struct, frozen=True):
    """See store/schema/views.py."""

    item_id: int
    view: str
    html: str | None = None
    error: Problem | None = None
    made_at: float = 0
    again_at: float = 0


_CHOSEN_FEEDS = select(
    subscriptions.c.room, subscriptions.c.feed_id, feed_view_choices.c.view
).join_from(feed_view_choices, subscriptions)
_newest = (
    select(items.c.id, items.c.edited, items.c.date)
    .where(items.c.feed_id == bindparam("feed"))
    .order_by(items.c.date.desc())
    .limit(NEWEST)
    .subquery()
)
_its = item_views.c
_unfinished = _its.html.is_(None) & _its.error.is_(None)
_outdated = (_unfinished | (_newest.c.edited > _its.made_at)) & (_its.again_at <= bindparam("now"))
_LACKING = (
    select(_newest.c.id)
    .outerjoin(item_views, (_its.item_id == _newest.c.id) & (_its.view == bindparam("view")))
    .where(_its.view.is_(None) | _outdated)
    .order_by(_newest.c.date.desc())
)


def get(conn: Connection, item_id: int, view: str) -> Made | None:
    row = conn.execute(select(*columns(item_views, Made)).filter_by(item_id=item_id, view=view))
    return next((Made(*each) for each in row.all()), None)


def claim(conn: Connection, item_id: int, view: str, now: float, seconds: float) -> bool:
    """Whether this caller is the one to make it, which nobody else may for that long."""
    if not exists(conn, item_id):
        return False
    row = asdict(Made(item_id, view, again_at=now + seconds))
    claiming = insert(conn, item_views).on_conflict_do_update(
        ["item_id", "view"],
        set_={"error": None, "again_at": now + seconds},
        where=_its.again_at <= now,
    )
    return conn.execute(claiming.values(row).returning(_its.item_id)).first() is not None


def save(conn: Connection, made: Made) -> None:
    """A failure leaves what was made before."""
    values = {name: value for name, value in asdict(made).items() if value is not None}
    conn.execute(item_views.update().filter_by(item_id=made.item_id, view=made.view), values)


def choose_for_item(conn: Connection, user_id: int, item_id: int, view: str) -> None:
    if exists(conn, item_id):
        upsert(conn, item_view_choices, item_id=item_id, user_id=user_id, view=view)


def forget_item_choice(conn: Connection, user_id: int, item_id: int) -> None:
    conn.execute(item_view_choices.delete().filter_by(item_id=item_id, user_id=user_id))


def choose_for_feed(conn: Connection, room: Room, feed_id: int, view: str) -> None:
    theirs = select(subscriptions.c.id).filter_by(room=room, feed_id=feed_id)
    for each in conn.scalars(theirs).all():
        if view:
            upsert(conn, feed_view_choices, subscription_id=each, view=view)
        else:
            conn.execute(feed_view_choices.delete().filter_by(subscription_id=each))


def item_choices(conn: Connection, user_id: int, item_ids: Collection[int]) -> dict[int, str]:
    its = item_view_choices.c
    chosen = select(its.item_id, its.view).where(
        its.user_id == user_id, among(its.item_id, item_ids)
    )
    return {row.item_id: row.view for row in conn.execute(chosen)}


def feed_choices(conn: Connection, room: Room, feed_ids: Collection[int]) -> dict[int, str]:
    theirs = subscriptions.c.room == room, among(subscriptions.c.feed_id, feed_ids)
    return {feed_id: view for _, feed_id, view in conn.execute(_CHOSEN_FEEDS.where(*theirs))}


def lacking(conn: Connection, offered: Collection[str], now: float) -> dict[Room, list[Made]]:
    """For each reader, what is yet to be made for the feeds that they chose."""
    found: dict[Room, list[Made]] = {}
    chosen = conn.execute(_CHOSEN_FEEDS.where(feed_view_choices.c.view.in_(offered))).all()
    for room, feed_id, view in chosen:
        ids = conn.scalars(_LACKING, {"feed": feed_id, "view": view, "now": now})
        found.setdefault(room, []).extend(Made(item_id, view) for item_id in ids)
    return found
