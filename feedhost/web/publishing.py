"""Prints mixes in each of their forms, and keeps the public ones a while, if nothing changes."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection
from twisted.internet.defer import DeferredLock
from werkzeug.exceptions import NotFound

from feedhost.actions.core import Core
from feedhost.actions.merging import merge, mix_id
from feedhost.actions.public import Post
from feedhost.config.duration import MINUTE
from feedhost.formats import syndication
from feedhost.store.mixes import Mix
from feedhost.store.signals import Topic
from feedhost.web.responses import POLICY, Response
from feedhost.web.templating import body_of, render, title_of
from feedhost.web.visit import Visit, arguments, number

PAGE = 15
IN_A_FEED = 100
HEADLINES = 5
MOST_HEADLINES = 50
TOP_SOURCES = 12
TOP_TAGS = 24
MOST_KEPT_BYTES = 8 * 2**20
MOST_KEPT_MIXES = 4
KEPT_SECONDS = MINUTE
_ARGUMENTS = ("n", "page", "tag")  # any other, such as utm_source, gets the same page

FORMS = {
    "atom": (syndication.write_atom, "application/atom+xml"),
    "json": (syndication.write_json_feed, "application/feed+json"),
    "gmi": (syndication.write_shannon, "text/gemini"),
}


@dataclass
class Edition:
    """All that was worked out since the last change."""

    posts: dict[Mix, list[Post]]
    responses: dict[object, Response]
    size: int = 0


class Press:
    def __init__(self, core: Core) -> None:
        self._core = core
        self.edition = Edition({}, {})
        self._printing = DeferredLock()  # so that a crowd has each page printed once
        self._expiry: Any = None
        core.store.on(Topic.ITEMS, self._start_afresh)
        core.store.on(Topic.FEEDS, self._start_afresh)

    def ready_for(self, request: Any) -> Response | None:
        return self.edition.responses.get(self._key(request))

    async def print(self, visit: Visit, mix: Mix, form: str, edition: Edition) -> Response:
        """`edition` is from before `mix` was read, so that nothing stale is ever kept."""
        key = self._key(visit.request)

        def work(conn: Connection) -> Response:
            if (posts := edition.posts.get(mix)) is None:
                if len(edition.posts) >= MOST_KEPT_MIXES:
                    edition.posts.clear()
                posts = edition.posts[mix] = merge(conn, mix)
            response = _print(visit, mix, form, posts)
            return response.reusable() if mix.public else response

        async with self._printing:
            if not (response := edition.responses.get(key)):
                response = await self._core.store.search([mix.room], work)
                if not (self._expiry and self._expiry.active()):
                    self._expiry = self._core.reactor.callLater(KEPT_SECONDS, self._start_afresh)
                if mix.public:
                    if edition.size > MOST_KEPT_BYTES:
                        edition.responses, edition.size = {}, 0
                    edition.responses[key] = response
                    edition.size += len(response.body) + len(visit.request.uri)
        return response

    def _key(self, request: Any) -> object:
        site = self._core.config.web.url or request.getHeader(b"host")
        asked = map(arguments(request).get, _ARGUMENTS)
        return request.method in (b"GET", b"HEAD"), site, request.path, *asked

    def _start_afresh(self) -> None:
        self.edition = Edition({}, {})


def _print(visit: Visit, mix: Mix, form: str, posts: list[Post]) -> Response:
    address = f"{visit.address}/mix/{mix.name}"
    if form in FORMS:
        write, kind = FORMS[form]
        articles = [_article(post) for post in posts[:IN_A_FEED]]
        body = write(
            syndication.Publication(mix_id(mix), mix.title, address, articles, int(mix.changed_at))
        )
        return Response(body, kind, headers={"Access-Control-Allow-Origin": "*"})
    # Nothing here may depend on who asks or when, for the page is kept and shared.
    common = {"root": visit.root, "user": None, "mix": mix, "address": address}
    if form == "embed":
        count = min(number(visit.args.get("n")) or HEADLINES, MOST_HEADLINES)
        html = render("embed.html", posts=posts[:count], **common)
        return Response(html, headers={"Content-Security-Policy": POLICY})
    tag, page = visit.args.get("tag", "").casefold(), number(visit.args.get("page")) or 1
    chosen = [post for post in posts if not tag or tag in _tags(post)]
    if page > 1 and not chosen[(page - 1) * PAGE :]:
        raise NotFound("this mix has fewer pages than that")
    html = render(
        "planet.html",
        posts=chosen[(page - 1) * PAGE : page * PAGE],
        page=page,
        pages=-(-len(chosen) // PAGE),
        tag=tag,
        tags=Counter(each for post in posts for each in _tags(post)).most_common(TOP_TAGS),
        sources=Counter(post.source for post in posts).most_common(TOP_SOURCES),
        **common,
    )
    return Response(html)


def _tags(post: Post) -> list[str]:
    return list(dict.fromkeys(tag.casefold() for tag in post.item.entry.tags))


def _article(post: Post) -> syndication.Article:
    item, source = post.item, post.source
    html, updated = str(body_of(item.entry)), max(item.date, item.edited or item.date)
    return syndication.Article(
        item.entry, title_of(item.entry), html, item.date, updated, source.title, source.site
    )
