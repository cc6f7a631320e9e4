"""Reads queries, as strictly as each use needs. docs/queries.md describes the language."""

import logging
from functools import lru_cache

from feedhost.language import _
from feedhost.problems import FeedhostError
from feedhost.query.parser import MAX_DEPTH, TOKEN, Parser
from feedhost.query.tree import Phrase, Query, Regex

log = logging.getLogger(__name__)

MAX_QUERY_LENGTH = 4000
# The index reads a list of items for each word, and holds a prefix's whole list in memory.
MAX_SEARCH_WORDS = 200
MAX_PREFIXES = 16
MAX_SHORT_PREFIXES = 4
SHORT_PREFIX = 2  # letters


def parse_search(text: str) -> Query:
    """Whatever is not valid syntax counts as words. A query without words finds nothing."""
    return _parse(text, with_patterns=False)


def parse_filter(text: str) -> Query:
    """For a filter or a watch as it is typed. A mistake in one would stay hidden for weeks."""
    query = _parse(text, with_patterns=True)
    _check_depth(query)
    if query.mistake or not query.root:
        raise FeedhostError(query.mistake or "query.no_words")
    return query


@lru_cache(maxsize=8192)
def parse_stored(text: str) -> Query:
    """For a filter or a watch that was accepted once, perhaps under other rules. Never raises."""
    query = Parser(text, with_patterns=True).query()
    if query.mistake:
        log.warning("the filter or watch %r needs mending: %s", text[:80], query.mistake)
    return query


def check_mix_query(text: str) -> None:
    """A mix's query stands as a filter does, but the index answers it."""
    query = parse_filter(text)
    if any(isinstance(term, Regex) for term, _wanted in query.terms()):
        raise FeedhostError("query.regex_in_mix")
    check_search_size(query)


def check_search_size(query: Query) -> None:
    _check_depth(query)
    phrases = [term for term, _wanted in query.terms() if isinstance(term, Phrase)]
    prefixes = [phrase.words[-1].decode() for phrase in phrases if phrase.prefix]
    short = [prefix for prefix in prefixes if len(prefix) <= SHORT_PREFIX]
    if sum(
        len(term.words) if isinstance(term, Phrase) else 1 for term, _wanted in query.terms()
    ) > (MAX_SEARCH_WORDS):
        raise FeedhostError("query.too_many_words", limit=MAX_SEARCH_WORDS)
    if len(prefixes) > MAX_PREFIXES or len(short) > MAX_SHORT_PREFIXES:
        raise FeedhostError(
            "query.too_many_prefixes", limit=MAX_PREFIXES, short_limit=MAX_SHORT_PREFIXES
        )


def advice(text: str) -> str:
    """A sentence to add for a query that reads as a choice, but asks for every word."""
    words = [token["word"] or "" for token in TOKEN.finditer(text)]
    if any(word in ("or", "not") or word.endswith(",") for word in words[:-1]):
        return ". " + _(
            "Every one of those words must occur: write a OR b for either, and -a for not."
        )
    return ""


def _parse(text: str, with_patterns: bool) -> Query:
    if len(text) > MAX_QUERY_LENGTH:
        raise FeedhostError("query.too_long", limit=MAX_QUERY_LENGTH)
    return Parser(text, with_patterns).query()


def _check_depth(query: Query) -> None:
    if query.depth > MAX_DEPTH:
        raise FeedhostError("query.too_deep", limit=MAX_DEPTH)
