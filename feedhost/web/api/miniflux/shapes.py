"""Categories, feeds and entries as Miniflux's JSON has them."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta

from msgspec import Raw, Struct

from feedhost.actions.app_items import AppItem
from feedhost.model import Enclosure
from feedhost.net.urls import is_plugin_feed, without_password
from feedhost.store.readers.app_feeds import AppFeed
from feedhost.store.readers.categories import Category
from feedhost.web.api.presenting import MOST_ENCLOSURES, Presented

NO_FOLDER = "Uncategorized"  # in Miniflux every feed has a category
WORDS_A_MINUTE = 265
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class CategoryJson(Struct, omit_defaults=True, gc=False):
    id: int
    title: str
    user_id: int
    hide_globally: bool
    feed_count: int | None = None
    total_unread: int | None = None


class FeedJson(Struct, kw_only=True, gc=False):
    id: int
    user_id: int
    title: str
    category: CategoryJson
    feed_url: str = ""
    site_url: str = ""
    checked_at: datetime = _EPOCH
    next_check_at: datetime = _EPOCH
    parsing_error_message: str = ""
    parsing_error_count: int = 0
    disabled: bool = False
    icon: dict[str, int] | None = None
    # A feed's password and headers are never given out.
    username: str = ""
    password: str = ""
    cookie: str = ""
    user_agent: str = ""
    # What feedhost does not have, and clients require to be there:
    description: str = ""
    etag_header: str = ""
    last_modified_header: str = ""
    scraper_rules: str = ""
    rewrite_rules: str = ""
    blocklist_rules: str = ""
    keeplist_rules: str = ""
    urlrewrite_rules: str = ""
    apprise_service_urls: str = ""
    webhook_url: str = ""
    crawler: bool = False
    no_media_player: bool = False
    ignore_http_cache: bool = False
    allow_self_signed_certificates: bool = False
    fetch_via_proxy: bool = False
    hide_globally: bool = False
    disable_http2: bool = False
    ntfy_enabled: bool = False
    ntfy_priority: int = 0


class EnclosureJson(Struct, gc=False):
    id: int
    user_id: int
    entry_id: int
    url: str
    mime_type: str
    size: int
    media_progression: int


class EntryJson(Struct, kw_only=True, gc=False):
    id: int
    user_id: int
    feed_id: int
    status: str
    hash: str
    title: str
    url: str
    comments_url: str
    published_at: datetime
    created_at: datetime
    changed_at: datetime
    content: Raw
    author: str
    share_code: str = ""
    starred: bool
    reading_time: int
    enclosures: list[EnclosureJson]
    feed: Raw
    tags: tuple[str, ...]


def time_of(seconds: float) -> datetime:
    return _EPOCH + timedelta(0, int(seconds))


def category_json(user_id: int, category: Category) -> CategoryJson:
    return CategoryJson(category.id, category.folder or NO_FOLDER, user_id, False)


def feed_json(feed: AppFeed, category: CategoryJson, icon: bool) -> FeedJson:
    return FeedJson(
        id=feed.feed_id,
        user_id=category.user_id,
        title=feed.title,
        category=category,
        feed_url=without_password(feed.url),
        site_url=feed.site or "",
        checked_at=time_of(feed.fetched_at or 0),
        next_check_at=time_of(feed.due_at or 0),
        parsing_error_message=str(feed.error or ""),
        parsing_error_count=feed.failures,
        disabled=feed.due_at is None and not is_plugin_feed(feed.url),
        icon={"feed_id": feed.feed_id, "icon_id": feed.feed_id} if icon else None,
    )


def entry_json(
    user_id: int, feeds: Mapping[int, Raw], shown: AppItem, presented: Presented
) -> EntryJson:
    item, entry, files = shown.item, shown.item.entry, presented.enclosures
    return EntryJson(
        id=item.id,
        user_id=user_id,
        feed_id=item.feed_id,
        status="unread" if shown.unread else "read",
        hash=f"{item.id:064x}",
        title=presented.title or entry.link or "",
        url=entry.link or "",
        comments_url=entry.comments or "",
        published_at=time_of(item.date),
        created_at=time_of(item.found),
        changed_at=time_of(shown.changed),
        content=presented.html,
        author=entry.author or "",
        starred=shown.flagged,
        reading_time=presented.words // WORDS_A_MINUTE + 1,
        enclosures=enclosures_json(user_id, shown, files) if files else [],
        feed=feeds[item.feed_id],
        tags=entry.tags,
    )


def enclosures_json(
    user_id: int, shown: AppItem, files: Sequence[Enclosure]
) -> list[EnclosureJson]:
    item = shown.item
    return [
        EnclosureJson(
            item.id * MOST_ENCLOSURES + place,
            user_id,
            item.id,
            file.url,
            file.type or "",
            file.length or 0,
            shown.played.get(place, 0),
        )
        for place, file in enumerate(files)
    ]
