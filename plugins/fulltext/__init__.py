"""Gets the article that an item links to: for a reader who asks, or for all of a chosen feed."""

import re
import threading
import warnings
from urllib.parse import urlsplit

from lxml.html import fragment_fromstring, tostring

from feedhost.sdk import Call, Feed, Item, Plugin, PluginError, Response, Rights
from feedhost.sdk import gettext as _

with warnings.catch_warnings(record=True):  # about its own downloader, which is not used
    import trafilatura

plugin = Plugin()

LARGEST_PAGE = 5 * 2**20  # bytes
PASSING = (408, 425, 429)  # besides 5xx, the statuses that are worth another try

_NOT_TEXT = re.compile(r"<[^<>]*>|\s+")
_PAGE = re.compile(r"\A<html>\s*<body>|</body>\s*</html>\Z")
_extracting = threading.Lock()  # trafilatura's threads would share one lxml parser


@plugin.view("Whole article")
def whole_article(feed: Feed, item: Item) -> str:
    if not (page := _page(item)):
        raise PluginError("this item links to no web page")
    if not (article := _article(page)):
        raise PluginError(_why_none(page))
    if not _adds_to(item, article):
        raise PluginError("its page has no more text than this")
    # The host takes links to be relative to the item's, which may have redirected.
    tree = fragment_fromstring(article, create_parent=True)
    tree.make_links_absolute(page.url, handle_failures="discard")
    return tostring(tree, encoding="unicode")


@plugin.after_store(chosen="feeds")
def fill_in(feed: Feed, item: Item) -> None:
    if not (page := _page(item)):
        return
    if not (article := _article(page)):
        plugin.log(f"item {item.number} of {feed.name} keeps its teaser: {_why_none(page)}")
    elif _adds_to(item, article):
        # Everyone who follows the feed shares the item, so the publisher's words stay in it.
        item.summary = item.summary or item.content
        item.content, item.base = article, page.url
        plugin.revise(item)


@plugin.command("fulltext", usage="[on|off FEED]", rights=Rights.OWNER)
def choose(call: Call) -> str:
    """Fetch the whole article for each new item of a feed, given by its name or URL."""
    switch, __, name = call.text.partition(" ")
    switch, name = switch.lower(), name.strip()
    written = plugin.settings["feeds"]
    if switch and not (switch in ("on", "off") and name):
        raise PluginError(_("say fulltext on FEED, or fulltext off FEED"))
    if switch == "off" and name.lower() in map(str.lower, written):
        raise PluginError(_("that feed is chosen in feedhost.toml, under [plugins.fulltext]"))
    with plugin.state.edit("feeds", []) as feeds:
        feeds[:] = [each for each in feeds if each.lower() != name.lower()]
        feeds += [name] * (switch == "on")
    # A feed's URL may hold a token.
    shown = [urlsplit(each).hostname or each for each in (*written, *feeds)]
    answer = _("New items get their whole articles in: {feeds}.")
    answer = answer.format(feeds=", ".join(shown) or _("no feed"))
    by_name = switch == "on" and "://" not in name
    if by_name and not plugin.search(f'feed:"{name}"', everywhere=True, limit=1):
        doubt = _("But no feed called {name} has any items; is the name right?")
        return f"{answer} {doubt.format(name=name)}"
    return answer


def _page(item: Item) -> Response | None:
    if not item.link or urlsplit(item.link).scheme not in ("http", "https"):
        return None
    if any(item.link == enclosure.url for enclosure in item.enclosures):
        return None
    page = plugin.fetch(item.link, headers={"Accept": "text/html, application/xhtml+xml"})
    if page.status >= 500 or page.status in PASSING:
        site = urlsplit(page.url).hostname
        raise PluginError(f"{site} answered HTTP {page.status}", retry_after=page.retry_after)
    return page


def _why_none(page: Response) -> str:
    return "its page has no article" if page.ok else f"its page answered HTTP {page.status}"


def _adds_to(item: Item, article: str) -> bool:
    return _length(article) > _length(item.content or item.summary or "")


def _article(page: Response) -> str | None:
    is_html = "html" in page.headers.get("content-type", "html").lower()
    if not (page.ok and is_html and 0 < len(page.body) <= LARGEST_PAGE):
        return None
    with _extracting:
        html = trafilatura.extract(
            page.text if page.charset else page.body,
            page.url,
            output_format="html",
            include_comments=False,
            include_formatting=True,
            include_images=True,
            include_links=True,
        )
    return html and _PAGE.sub("", html.strip()).strip()


def _length(html: str) -> int:
    return len(_NOT_TEXT.sub("", html))
