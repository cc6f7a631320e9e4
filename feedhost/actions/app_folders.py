"""Folders as apps change them: one at a time, and with ids that outlast a new name."""

from collections.abc import Sequence

from feedhost.actions import bulk_changes, user_feeds
from feedhost.actions.core import Core
from feedhost.problems import FeedhostError
from feedhost.store.announcing import subscriptions
from feedhost.store.announcing.subscriptions import Subscription
from feedhost.store.readers import categories
from feedhost.store.readers.users import User


def checked_name(typed: str) -> str:
    if name := user_feeds.checked_folder(typed):
        return name
    raise FeedhostError("changing.folder_needs_name")


async def file(core: Core, user: User, subscription: Subscription, folders: Sequence[str]) -> None:
    """Put a feed in these folders and no others."""
    names = [name for each in folders if (name := user_feeds.checked_folder(each))]
    if names != subscription.folders:
        await bulk_changes.refile(core, user, [(subscription, names)])


async def rename(core: Core, user: User, old: str, typed: str) -> None:
    """Into a folder that exists, the two become one."""
    if (new := checked_name(typed)) != old:
        await core.store.write(categories.rename, user, old, new)
        await _replace(core, user, old, [new])


async def dissolve(core: Core, user: User, name: str) -> None:
    """Its feeds stay."""
    await _replace(core, user, name, [])
    await core.store.write(categories.remove, user, name)


async def _replace(core: Core, user: User, old: str, new: list[str]) -> None:
    changes = [
        (each, [name for had in each.folders for name in (new if had == old else [had])])
        for each in await core.store.read(subscriptions.in_room, user.room)
        if old in each.folders
    ]
    if changes:
        await bulk_changes.refile(core, user, changes)
