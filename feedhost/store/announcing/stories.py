"""Which recent items of different feeds link to the same page.

Two links are one story if they are equal, or if one is the other with a #fragment added.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, or_, select

from feedhost.config.duration import DAY
from feedhost.store.engine.rows import insert_tuples
from feedhost.store.engine.side_by_side import take_turn
from feedhost.store.schema.feeds import stories

MEMORY = 7 * DAY


class Story(NamedTuple):
    link: int  # a hash
    page: int | None  # of the link less its fragment, unless its feed lists other parts of the page


class Copy(NamedTuple):
    feed_id: int
    item_id: int


_other = stories.alias()
_COPIES = select(stories.c.item_id, _other.c.feed_id, _other.c.item_id).where(
    stories.c.item_id.between(bindparam("first"), bindparam("last")),
    or_(
        _other.c.link == stories.c.link,
        _other.c.link == stories.c.page,
        _other.c.page == stories.c.link,
    ),
    _other.c.feed_id != stories.c.feed_id,
    _other.c.found > bindparam("since"),
)


def add(conn: Connection, new: Sequence[tuple[Copy, Story]], now: float) -> None:
    if new:
        take_turn(conn)
        insert_tuples(conn, stories, [(at.item_id, at.feed_id, *story, now) for at, story in new])


def copies(conn: Connection, first: int, last: int, now: float) -> dict[int, list[Copy]]:
    """For each item in that range of ids, the other feeds' items that are the same story."""
    found = defaultdict(list)
    wanted = {"first": first, "last": last, "since": now - MEMORY}
    for item_id, *copy in conn.execute(_COPIES, wanted):
        found[item_id].append(Copy(*copy))
    return found
