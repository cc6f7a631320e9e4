"""Where a user left off: what had arrived when their previous visit ended."""

from functools import partial

from twisted.internet.defer import Deferred

from feedhost.actions.core import Core
from feedhost.config.duration import MINUTE
from feedhost.store.readers import users
from feedhost.store.readers.users import User

BETWEEN_VISITS = 15 * MINUTE


def note_visit(core: Core, user: User, last: int) -> int | None:
    """Returns the last item that had been stored when the user's previous visit ended."""
    now = core.now()
    away = now - (user.seen_at or 0)
    left_off = user.left_off
    if user.seen and (away > BETWEEN_VISITS or (left_off is None and last > user.seen)):
        left_off = user.seen
    if last != user.seen or away > MINUTE:
        note = partial(users.change, seen=last, seen_at=now, left_off=left_off)
        # The page does not wait for the disk, and the next one will try again if this fails.
        Deferred.fromCoroutine(core.store.write(note, user.id)).addErrback(lambda failure: None)
    return left_off
