"""A user's feeds and folders. The API calls a folder a label, or a tag."""

from itertools import zip_longest

from feedhost.actions import app_folders, app_items, bulk_changes, lists, user_feeds
from feedhost.actions.discovery import SeveralFeeds
from feedhost.actions.errors import NotFound
from feedhost.actions.subscribing import AlreadySubscribed
from feedhost.actions.subscription_settings import checked_title
from feedhost.formats.feedlist import read_feed_list
from feedhost.net.urls import without_password
from feedhost.problems import FeedhostError
from feedhost.store.announcing.subscriptions import Subscription
from feedhost.store.engine.database import StoreError
from feedhost.store.readers import app_feeds, categories
from feedhost.web.api.base import Call, json_response
from feedhost.web.api.google import identifiers, streams
from feedhost.web.api.google.form import Form, ok
from feedhost.web.api.google.identifiers import LABEL, STATE
from feedhost.web.endpoint import plain
from feedhost.web.responses import Response

MOST_FOLLOWED_AT_ONCE = 100  # each is fetched while the app waits


async def list_feeds(call: Call, form: Form) -> Response:
    followed = await call.load(app_feeds.followed, call.user)
    icons = call.links.icons_of([each.feed_id for each in followed])
    listed = [
        {
            "id": f"feed/{each.feed_id}",
            "title": each.title,
            "categories": [_label(folder) for folder in each.folders],
            "url": without_password(each.url),
            "htmlUrl": each.site or "",
            "iconUrl": icon or "",
        }
        for each, icon in zip(followed, icons, strict=True)
    ]
    call.api.media.icons.fetch_wanted()
    return json_response({"subscriptions": listed})


async def list_folders(call: Call, form: Form) -> Response:
    folders = sorted(await call.load(categories.with_feeds, call.user), key=str.casefold)
    return json_response({"tags": [{"id": f"{STATE}starred"}, *map(_label, folders)]})


def _label(folder: str) -> dict[str, str]:
    return {"id": LABEL + folder, "label": folder, "type": "folder"}


async def quick_add(call: Call, form: Form) -> Response:
    address = form.need("quickadd").removeprefix("feed/")
    try:
        made = await _follow(call, address)
    except StoreError:
        raise
    except FeedhostError as error:  # apps look for a failure here, and not in the status
        return json_response({"numResults": 0, "query": address, "error": str(error)})
    return json_response(
        {
            "numResults": 1,
            "query": without_password(made.url),
            "streamId": f"feed/{made.feed_id}",
            "streamName": made.title or made.name,
        }
    )


async def _follow(call: Call, address: str, *, may_choose: bool = True) -> Subscription:
    """Of a page's several feeds it takes the first, since the API has no way to ask."""
    try:
        return (await user_feeds.follow(call.core, call.user, address, "", False)).subscription
    except AlreadySubscribed as already:
        return already.subscription
    except SeveralFeeds as several:
        if not may_choose:
            raise
        return await _follow(call, several.offers[0].url, may_choose=False)


async def edit(call: Call, form: Form) -> Response:
    action = form.need("ac")
    names = [identifiers.name_of("feed", each) for each in form.some("s")]
    titles = [checked_title(each) for each in form.all("t")]
    if len(titles) not in (0, len(names)):
        raise FeedhostError("google_reader.titles_unmatched")
    added = [app_folders.checked_name(each) for each in _folders(form, "a")]
    removed = _folders(form, "r")
    if action == "subscribe":
        if len(names) > MOST_FOLLOWED_AT_ONCE:
            raise FeedhostError("google_reader.too_many_to_follow", most=MOST_FOLLOWED_AT_ONCE)
        chosen = [await _follow(call, address) for address in names]
    elif action in ("edit", "unsubscribe"):
        chosen = streams.feeds_named(await call.load(app_items.feeds_of, call.user), names)
    else:
        raise FeedhostError("google_reader.bad_action")
    if action == "unsubscribe":
        await bulk_changes.unsubscribe(
            call.core, call.user, list({s.id: s for s in chosen}.values())
        )
        return ok()
    for each, title in zip_longest(chosen, titles):
        if title:
            await user_feeds.set_title(call.core, call.user, each.feed_id, title)
        await app_folders.file(call.core, call.user, each, _refiled(each.folders, added, removed))
    return ok()


def _folders(form: Form, parameter: str) -> list[str]:
    return [identifiers.name_of("label", each) for each in form.all(parameter)]


def _refiled(folders: list[str], added: list[str], removed: list[str]) -> list[str]:
    """To add alone is to move, as it is in FreshRSS and Miniflux: RSS Guard sends no more."""
    if not removed and not set(added) <= set(folders):
        return added
    return list(dict.fromkeys([*(each for each in folders if each not in removed), *added]))


async def rename_folder(call: Call, form: Form) -> Response:
    old = _named_folders(form)
    if len(old) > 1:
        raise FeedhostError("google_reader.repeated", name="s")
    new = identifiers.name_of("label", form.need("dest"))
    if old[0] not in await call.load(categories.with_feeds, call.user):
        raise NotFound("actions.no_such_folder")
    await app_folders.rename(call.core, call.user, old[0], new)
    return ok()


async def remove_folders(call: Call, form: Form) -> Response:
    """Their feeds stay. Apps empty a folder first, so one that is gone already is no failure."""
    for folder in _named_folders(form):
        await app_folders.dissolve(call.core, call.user, folder)
    return ok()


def _named_folders(form: Form) -> list[str]:
    """By their streams in `s`, or by their bare names in `t`."""
    if not form.all("t"):
        form.some("s")
    return _folders(form, "s") or form.all("t")


async def import_list(call: Call, form: Form) -> Response:
    """The body is the list. What is left out of it is told after the "OK"."""
    found = await call.in_turn(lambda: read_feed_list(call.request.content.read()))
    imported = await user_feeds.import_list(call.core, call.user, found.feeds)
    if not (skipped := [str(each) for each in (*found.skipped, *imported.skipped)]):
        return ok()
    if not imported.feed_ids:
        return plain(400, "\n".join(skipped))
    return plain(200, "\n".join(["OK", *skipped]))


async def export_list(call: Call, form: Form) -> Response:
    return Response(await call.load(lists.export_feeds, call.user.room), "application/xml")
