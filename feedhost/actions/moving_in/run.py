"""One run of moving in: subscribe, fetch the new feeds, and then take each feed's items."""

import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any, Concatenate, ParamSpec, TypeVar

from msgspec.structs import replace
from sqlalchemy import Connection
from twisted.internet.defer import CancelledError, Deferred
from twisted.internet.task import LoopingCall

from feedhost.actions import user_feeds
from feedhost.actions.moving_in.answers import RemoteFeed, RemoteItem
from feedhost.actions.moving_in.feed_items import ROWS_AT_ONCE, Listed, bring_over, listed
from feedhost.actions.moving_in.remote import Remote
from feedhost.model import FeedRef
from feedhost.problems import FeedhostError, Problem
from feedhost.store.announcing import subscriptions
from feedhost.store.content import feeds
from feedhost.store.content.entry_hashes import digest
from feedhost.store.engine.database import StoreError
from feedhost.store.engine.rows import chunks
from feedhost.store.moving import moved_feeds, runs
from feedhost.store.moving.moved_feeds import MovedFeed
from feedhost.store.moving.runs import Progress, Stage
from feedhost.store.readers.users import User
from feedhost.threads import in_thread

log = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")

REPORT_SECONDS = 1
MOST_SKIPPED = 200  # that are remembered


async def move_in(remote: Remote, user: User, watch: Callable[[Progress], None]) -> Progress:
    return await (await _begin(remote, user, watch)).to_the_end()


async def start_moving_in(remote: Remote, user: User) -> None:
    """It goes on in the background, and `runs.latest` tells how."""

    async def unattended(run: _Run) -> None:
        try:
            await run.to_the_end()
        except (FeedhostError, CancelledError):
            pass
        except Exception:
            log.exception("moving in failed unexpectedly")

    Deferred.fromCoroutine(unattended(await _begin(remote, user, lambda _: None)))


async def _begin(remote: Remote, user: User, watch: Callable[[Progress], None]) -> "_Run":
    core = remote.core
    token = await core.store.write(runs.begin, user.id, remote.address, remote.login, core.now())
    return _Run(remote, user, token, watch)


class _Run:
    def __init__(
        self, remote: Remote, user: User, token: str, watch: Callable[[Progress], None]
    ) -> None:
        self._remote, self._core = remote, remote.core
        self._user, self._token, self._watch = user, token, watch
        self._progress = Progress()

    async def to_the_end(self) -> Progress:
        steps = Deferred.fromCoroutine(self._steps())

        async def report() -> None:
            try:
                await self._write(lambda _: None)
            except StoreError:
                pass  # The steps will meet it too, if it lasts.
            except FeedhostError as stopped:
                stops.append(stopped)
                steps.cancel()

        stops: list[FeedhostError] = []
        reports = LoopingCall(lambda: Deferred.fromCoroutine(report()))
        reports.clock = self._core.reactor
        reports.start(REPORT_SECONDS, now=False)
        error: Problem | None = Problem("moving.interrupted")
        try:
            await steps
            error = None
        except CancelledError:
            raise stops[0] if stops else CancelledError from None
        except FeedhostError as failure:
            error = failure.problem
            raise
        finally:
            if reports.running:
                reports.stop()
            with suppress(StoreError):
                await self._core.store.write(runs.end, self._user.id, self._token, error)
        return self._progress

    async def _steps(self) -> None:
        theirs = await self._remote.feeds()
        if len(theirs) > user_feeds.MAX_FEEDS:
            raise FeedhostError("actions.too_many_user_feeds", most=user_feeds.MAX_FEEDS)
        starred = dict.fromkeys(await self._remote.starred_ids())
        moved = await self._subscribe([each.ref for each in theirs])
        await self._fetch({each.feed_id for each in moved.values() if each.feed_id})

        self._note(stage=Stage.COPYING, done=0, total=len(theirs))
        others = dict(starred)
        for done, feed in enumerate(theirs, 1):
            ids = await self._remote.newest_ids(feed)
            found: list[Listed] = []
            async for page in self._remote.items(ids):
                found += await in_thread(self._core.reactor, _listed, page, starred)
            await self._bring_over(_key(feed.ref.url), feed.ref, found)
            for each in found:
                others.pop(each.remote_id, None)
            self._note(done=done)
        await self._take_other_stars(list(others), theirs)
        self._note(stage=Stage.DONE)
        await self._write(lambda _: None)

    async def _subscribe(self, refs: Sequence[FeedRef]) -> dict[int, MovedFeed]:
        """To each feed once, so that one which the user has since left stays left."""
        store, user = self._core.store, self._user
        had = await store.read(subscriptions.in_room, user.room)
        had_urls, had_ids = {each.url for each in had}, {each.feed_id for each in had}
        moved: dict[int, MovedFeed] = {}
        for some in chunks(refs, ROWS_AT_ONCE):
            added = {_key(ref.url): ref.url not in had_urls for ref in some}
            moved |= {f.key: f for f in await self._write(moved_feeds.ensure, user.id, added)}
        new = [ref for ref in refs if moved[_key(ref.url)].feed_id is None]
        imported = await user_feeds.import_list(self._core, user, new)
        self._note(added=imported.added, skipped=tuple(imported.skipped[:MOST_SKIPPED]))

        def note(conn: Connection, some: Sequence[tuple[str, int]]) -> None:
            for url, feed_id in some:
                feed = moved[_key(url)]
                # Under another address, the user may have had it after all.
                added = feed.added and (feed_id not in had_ids or url in had_urls)
                moved_feeds.change(conn, feed.id, feed_id=feed_id, added=added)

        for pairs in chunks(imported.feed_ids.items(), ROWS_AT_ONCE):
            await self._write(note, pairs)
        return await store.read(moved_feeds.of_user, user.id)

    async def _fetch(self, feed_ids: Collection[int]) -> None:
        """Those that have never been read. The others are polled in their own time."""

        def unread(conn: Connection) -> list[int]:
            followed = subscriptions.feed_ids(conn, self._user.room).intersection(feed_ids)
            return [
                f.id for f in feeds.get(conn, followed).values() if not (f.primed or f.is_emitted)
            ]

        if ids := await self._core.store.read(unread):
            self._note(stage=Stage.FETCHING, total=len(ids))
            await self._core.poller.refresh(ids, progress=lambda n: self._note(done=len(ids) - n))
            self._note(unreachable=len(await self._core.store.read(unread)))

    async def _take_other_stars(self, ids: Sequence[str], theirs: Sequence[RemoteFeed]) -> None:
        """Those that no feed's list had, as when the user had left the feed there."""
        known = {each.stream: each.ref for each in theirs}
        sources: dict[int, FeedRef] = {}
        by_source: dict[int, list[Listed]] = defaultdict(list)
        async for page in self._remote.items(ids):
            for item, found in zip(
                page, await in_thread(self._core.reactor, _listed, page, None), strict=True
            ):
                ref = known.get(item.origin.stream, item.origin.ref)
                key = _key(ref.url or f"{ref.site} {ref.title}")
                sources[key] = ref
                by_source[key].append(found)
        if len(sources) > user_feeds.MAX_FEEDS:
            raise FeedhostError("actions.too_many_user_feeds", most=user_feeds.MAX_FEEDS)
        for key, stars in by_source.items():
            await self._bring_over(key, sources[key], stars)

    async def _bring_over(self, key: int, ref: FeedRef, found: Sequence[Listed]) -> None:
        [feed] = await self._write(moved_feeds.ensure, self._user.id, {key: False})
        source = FeedRef(self._remote.address, ref.title, site=ref.site)
        counts = await bring_over(self._remote, self._write, feed, source, found)
        self._note(**{k: getattr(self._progress, k) + n for k, n in counts._asdict().items()})

    def _note(self, **changes: Any) -> None:
        self._progress = replace(self._progress, **changes)
        self._watch(self._progress)

    async def _write(
        self, work: Callable[Concatenate[Connection, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        progress, now = self._progress, self._core.now()

        def write(conn: Connection) -> T:
            runs.go_on(conn, self._user.id, self._token, progress, now)
            return work(conn, *args, **kwargs)

        return await self._core.store.write(write)


def _key(address: str) -> int:
    return digest(address.encode())


def _listed(page: Sequence[RemoteItem], starred: Mapping[str, None] | None) -> list[Listed]:
    """None says that all are starred."""
    return [listed(item, starred is None or item.id in starred) for item in page]
