"""What a web user does to several feeds at once. The last such change can be undone."""

import secrets
from collections import defaultdict
from collections.abc import Sequence

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, select

from feedhost.actions import resuming, user_feeds
from feedhost.actions.batches import write_in_batches
from feedhost.actions.core import Core
from feedhost.problems import FeedhostError
from feedhost.store.announcing import subscriptions
from feedhost.store.announcing.subscriptions import Subscription, change_many
from feedhost.store.content import feeds, sharing
from feedhost.store.content.sharing import Asker
from feedhost.store.engine.rows import upsert
from feedhost.store.readers import mixes
from feedhost.store.readers.users import User
from feedhost.store.schema.changes import bulk_changes


class _Before(Struct, frozen=True):
    feed_id: int
    folders: list[str]
    ended: bool = False
    mixes: list[str] = []  # the uids of those that lost it


async def move(core: Core, user: User, chosen: Sequence[Subscription], folder: str) -> str:
    """Returns what `undo` takes, as the others here do."""
    name = user_feeds.checked_folder(folder)
    return await refile(core, user, [(each, [name] if name else []) for each in chosen])


async def rename_folder(core: Core, user: User, old: str, typed: str) -> str:
    """Into a folder that exists, the two become one."""
    if not (new := user_feeds.checked_folder(typed)):
        raise FeedhostError("changing.folder_needs_name")
    followed = await core.store.read(subscriptions.in_room, user.room)
    if not (inside := [each for each in followed if old in each.folders]):
        raise FeedhostError("actions.no_such_folder")
    renamed = [(each, [new if name == old else name for name in each.folders]) for each in inside]
    return await refile(core, user, renamed)


async def unsubscribe(core: Core, user: User, chosen: Sequence[Subscription]) -> str:
    def write(conn: Connection) -> str:
        mixed = defaultdict(list)
        for mix in mixes.of_reader(conn, user.room):
            for feed_id in subscriptions.feed_ids(conn, mix.room):
                mixed[feed_id].append(mix.uid)
        return _note(conn, user, [_Before(s.feed_id, [], True, mixed[s.feed_id]) for s in chosen])

    token = await core.store.write(write)
    await user_feeds.unsubscribe(core, user.room, [each.feed_id for each in chosen])
    return token


async def undo(core: Core, user: User, token: str) -> None:
    this = bulk_changes.c.user_id == user.id, bulk_changes.c.token == token
    stored = await core.store.read(lambda c: c.scalar(select(bulk_changes.c.before).where(*this)))
    if stored is None:
        raise FeedhostError("changing.cannot_undo")
    before = msgspec.json.decode(stored, type=list[_Before])
    await user_feeds.check_space(core, user, sum(each.ended for each in before))

    def write(conn: Connection, batch: Sequence[_Before]) -> None:
        for each in batch:
            if each.ended:
                _resume(conn, user, each, core)
            else:
                _file(conn, user, each.feed_id, each.folders)

    await write_in_batches(core.store, before, write, 25)
    await core.store.write(lambda conn: conn.execute(bulk_changes.delete().where(*this)).close())


def _note(conn: Connection, user: User, before: Sequence[_Before]) -> str:
    token, text = secrets.token_hex(8), msgspec.json.encode(before).decode()
    upsert(conn, bulk_changes, user_id=user.id, token=token, before=text)
    return token


async def refile(core: Core, user: User, changes: Sequence[tuple[Subscription, list[str]]]) -> str:
    def write(conn: Connection, batch: Sequence[tuple[Subscription, list[str]]]) -> None:
        for each, folders in batch:
            _file(conn, user, each.feed_id, folders)

    token = await core.store.write(_note, user, [_Before(s.feed_id, s.folders) for s, _ in changes])
    await write_in_batches(core.store, changes, write)
    return token


def _file(conn: Connection, user: User, feed_id: int, folders: list[str]) -> None:
    first, *others = list(dict.fromkeys(folders)) or [""]
    change_many(
        conn, user.room, [feed_id], folder=first or None, other_folders="\n".join(others) or None
    )


def _resume(conn: Connection, user: User, before: _Before, core: Core) -> None:
    now = core.now()
    if not (was := resuming.of_feed(conn, user.room, before.feed_id, now)):
        return
    asker = Asker(user.room, was.trusted, allowed=core.config.fetch.allows_plugin_feed(was.url))
    if not sharing.may_reach(asker, feeds.get(conn, [was.feed_id])[was.feed_id]):
        return

    def free_name(asker: Asker) -> str:
        if not subscriptions.by_name(conn, asker.room, was.name):
            return was.name
        return resuming.name_for(was, {s.name for s in subscriptions.in_room(conn, asker.room)})

    resuming.resume(conn, asker, was, free_name(asker), None, now)
    for mix in mixes.of_reader(conn, user.room) if before.mixes else ():
        if mix.uid in before.mixes and was.feed_id not in subscriptions.feed_ids(conn, mix.room):
            asker = Asker(mix.room, trusted=False)
            sharing.join(conn, asker, [{"feed_id": was.feed_id, "name": free_name(asker)}], now)
