"""Renders a mix as a page, an embed or a feed."""

from collections import Counter

from feedhost.actions.errors import NotFound
from feedhost.actions.merging import mix_id
from feedhost.actions.public import Post
from feedhost.formats import syndication
from feedhost.language import ENGLISH, speaking
from feedhost.store.readers.mixes import Mix
from feedhost.web.arguments import number
from feedhost.web.browser_language import VARY
from feedhost.web.context import RequestContext
from feedhost.web.item_text import title_of
from feedhost.web.responses import POLICY, Response
from feedhost.web.templating import body_of, render

PAGE = 15
IN_A_FEED = 100
HEADLINES = 5
MOST_HEADLINES = 50
TOP_SOURCES = 12
TOP_TAGS = 24

FORMS = {
    "atom": (syndication.write_atom, "application/atom+xml"),
    "json": (syndication.write_json_feed, "application/feed+json"),
    "gmi": (syndication.write_shannon, "text/gemini"),
}


def render_mix(context: RequestContext, mix: Mix, form: str, posts: list[Post]) -> Response:
    address = f"{context.address}/mix/{mix.name}"
    if form in FORMS:
        write, kind = FORMS[form]
        with speaking(ENGLISH):  # a feed is the same for every program that asks
            articles = [_article(post) for post in posts[:IN_A_FEED]]
        body = write(
            syndication.Publication(mix_id(mix), mix.title, address, articles, int(mix.changed_at))
        )
        return Response(body, kind, headers={"Access-Control-Allow-Origin": "*"})
    # Nothing but the language may depend on who asks or when, for the page is kept and shared.
    common = {"root": context.root, "user": None, "mix": mix, "address": address}
    if form == "embed":
        count = min(number(context.args.get("n")) or HEADLINES, MOST_HEADLINES)
        html = render("embed.html", posts=posts[:count], **common)
        return Response(html, headers={"Content-Security-Policy": POLICY, "Vary": VARY})
    tag, page = context.args.get("tag", "").casefold(), number(context.args.get("page")) or 1
    chosen = [post for post in posts if not tag or tag in _tags(post)]
    if page > 1 and not chosen[(page - 1) * PAGE :]:
        raise NotFound("web.past_last_page")
    html = render(
        "planet.html",
        posts=chosen[(page - 1) * PAGE : page * PAGE],
        page=page,
        media=context.media_proxy.links(mix.name) if mix.public else context.media,
        feed_ids={post.source: post.item.feed_id for post in posts},
        pages=-(-len(chosen) // PAGE),
        tag=tag,
        tags=Counter(each for post in posts for each in _tags(post)).most_common(TOP_TAGS),
        sources=Counter(post.source for post in posts).most_common(TOP_SOURCES),
        **common,
    )
    return Response(html, headers=context.page_headers)


def _tags(post: Post) -> list[str]:
    return list(dict.fromkeys(tag.casefold() for tag in post.item.entry.tags))


def _article(post: Post) -> syndication.Article:
    """With the publisher's own addresses: it is read elsewhere, by programs that fetch them."""
    item, source = post.item, post.source
    html, updated = str(body_of(item.entry)), max(item.date, item.edited or item.date)
    return syndication.Article(
        item.entry, title_of(item.entry), html, item.date, updated, source.title, source.site
    )
