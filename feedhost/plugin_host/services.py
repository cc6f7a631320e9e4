"""What the rest of feedhost does for plugins. Rooms are named `NETWORK/NAME`."""

from collections.abc import Sequence
from typing import Protocol

from msgspec import Struct

from feedhost.model import Document, Entry, Item
from feedhost.problems import Problem


class FeedInfo(Struct, frozen=True):
    name: str
    url: str
    title: str | None = None
    trusted: bool = False  # the operator named the URL, so a plugin may reach its server too
    other_names: tuple[str, ...] = ()  # in other rooms, since all who follow a feed share its items
    private: bool = False


class Request(Struct, frozen=True):
    url: str
    method: str = "GET"
    headers: dict[str, str] = {}
    body: bytes | None = None


class Response(Struct, frozen=True):
    url: str  # after redirects
    status: int
    headers: dict[str, str]  # names in lower case; repeated ones joined with ", "
    body: bytes


class Services(Protocol):
    """A `FeedhostError` from any of these reaches the plugin with its message."""

    async def say(self, room: str, text: str) -> None:
        """Send one line. `room` may also be `NETWORK/ADDRESS`, for a person."""

    async def fetch(self, request: Request, trusted: bool) -> Response:
        """Any status is a response. `trusted`: the operator named this server. May be cancelled."""

    def connection_settings(self) -> dict[str, str | None]:
        """The operator's `ca_file` and `proxy`."""

    async def search(self, query: str, room: str | None, limit: int) -> Sequence[Item]:
        """Newest first; only in the room's feeds if one is given."""

    async def item(self, reference: int | str) -> Item | None:
        """The item with this id, or the newest with this link."""

    async def subscribe(self, room: str, url: str, name: str | None) -> str:
        """Subscribe as a chat user would, and return the feed's name."""

    async def revise(self, item_id: int, entry: Entry) -> None:
        """Replace a stored item's entry and index it again, announcing nothing."""

    async def emit(
        self, plugin: str, feed: str, document: Document, private: bool, from_item_hook: bool
    ) -> None:
        """Return once the entries are stored in `plugin:PLUGIN/FEED`."""

    async def get_state(self, plugin: str, key: str) -> str | None: ...

    async def set_state(self, plugin: str, key: str, value: str | None, writer: str) -> None:
        """None deletes the key. `writer` names the version, which may have been rolled back."""

    async def hold_state(self, plugin: str, key: str) -> None:
        """Wait until no other machine is editing the key, and keep them off it."""

    def release_state(self, plugin: str, key: str) -> None: ...

    async def claim_timer(self, plugin: str, timer: str, due: float) -> bool:
        """True for just one of the daemons that ask with the same `due`; never in a one-shot."""

    def tell_owners(self, notice: Problem) -> None: ...
