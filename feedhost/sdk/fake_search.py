"""The daemon's own matching, for `FakeHost`, which imports this only when it is needed."""

from collections.abc import Callable

from feedhost.formats.html import html_to_text
from feedhost.model import Enclosure, Entry
from feedhost.problems import FeedhostError
from feedhost.query.matching import Subject, fold_texts, texts_of
from feedhost.query.patterns import compile_hook_pattern
from feedhost.query.syntax import check_search_size, parse_search
from feedhost.sdk.values import Feed, Item, PluginError


def search_pattern(pattern: str, text: str) -> object:
    try:
        return compile_hook_pattern(pattern).search(text)
    except FeedhostError as error:
        raise PluginError(f"the pattern {pattern!r}: {error}") from None


def matcher(text: str) -> Callable[[Item, int, Feed], bool]:
    """Whether a search finds an item of that date and feed."""
    try:
        check_search_size(query := parse_search(text))
    except FeedhostError as error:
        raise PluginError(str(error)) from None

    def matches(item: Item, date: int, feed: Feed) -> bool:
        entry = Entry(
            title=item.title,
            link=item.link,
            author=item.author,
            summary=item.summary,
            content=item.content,
            tags=tuple(item.tags),
            enclosures=tuple(Enclosure(each.url) for each in item.enclosures),
            fields=tuple(item.fields),
        )
        texts = texts_of(entry, html_to_text)
        return Subject(fold_texts(texts), date, lambda: texts).matches(query, feed.name, feed.title)

    return matches
