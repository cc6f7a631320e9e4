"""How far the items went each time that an app listed them.

An item is given its time a little before it can be seen. So an app that asks what has changed since
it last looked also gets the items that were still being stored then.
"""

from collections import defaultdict, deque
from functools import partial

_REMEMBERED = 16  # for each token


class Listings:
    def __init__(self) -> None:
        self._seen: dict[int, deque[tuple[int, int]]] = defaultdict(
            partial(deque, maxlen=_REMEMBERED)
        )

    def note(self, token_id: int, now: float, last_item_id: int) -> None:
        seen = self._seen[token_id]
        if not seen or seen[-1][1] != last_item_id:
            seen.append((int(now), last_item_id))

    def last_seen(self, token_id: int, time: int) -> int | None:
        """The last item that there was for the app by then, if that is known."""
        return max((last for at, last in self._seen[token_id] if at <= time), default=None)
