"""Reads a query: clauses that must all hold, each a choice of terms joined by OR."""

import re
from datetime import UTC, datetime
from functools import lru_cache
from typing import Protocol

from msgspec import Struct

from feedhost.model import FeedhostError
from feedhost.query.words import fold

MAX_QUERY_LENGTH = 4000

_TERM = re.compile(
    r"""(?P<minus>-|(?-i:NOT)\s+)?(?:(?P<field>title|author|tag|feed|after|before):\s*)?
    (?: /(?P<regex>(?:\\.|[^/\\])+)/i?(?!\S)
      | ["“„](?P<quoted>[^"“”]*)["“”]?(?P<star>\*)?
      | (?P<bare>\S+) )""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_DAY = re.compile(r"(\d{4})(?:-(\d\d?))?(?:-(\d\d?))?")


class Pattern(Protocol):
    def search(self, text: str) -> object: ...


class Term(Struct, frozen=True):
    negated: bool


class Phrase(Term, frozen=True):
    field: str | None  # title, author, tag, or None for anywhere
    words: tuple[bytes, ...]
    prefix: bool  # the last word may go on


class FromFeed(Term, frozen=True):
    name: str


class Since(Term, frozen=True):
    """`after:`, which includes its day. `before:` is its negation."""

    time: int


class Regex(Term, frozen=True):
    field: str | None
    pattern: Pattern


Clause = tuple[Term, ...]
Query = tuple[Clause, ...]


def parse_search(text: str) -> Query:
    """Whatever is not valid syntax counts as words. A query without clauses finds nothing."""
    return _parse(text, strict=False)


@lru_cache(maxsize=8192)
def parse_filter(text: str) -> Query:
    """Also takes /regex/, and refuses mistakes, which a standing query would hide for weeks."""
    query = _parse(text, strict=True)
    if not query:
        raise FeedhostError("that query has no words to look for")
    return query


def advice(text: str) -> str:
    """A sentence to add for a query that reads as a choice, but asks for every word."""
    words = [match["bare"] or "" for match in _TERM.finditer(text)]
    if any(word in ("or", "not") or word.endswith(",") for word in words[:-1]):
        return ". Every one of those words must occur: write a OR b for either, and -a for not."
    return ""


def _parse(text: str, strict: bool) -> Query:
    if len(text) > MAX_QUERY_LENGTH:
        raise FeedhostError(f"a query can be at most {MAX_QUERY_LENGTH} characters long")
    clauses: list[Clause] = []
    alternative = False
    for match in _TERM.finditer(text):
        if match[0] in ("OR", "|", "||", "AND") and clauses:
            alternative = match[0] != "AND"
        elif term := _term(match, strict):
            clauses.append((*clauses.pop(), term) if alternative else (term,))
            alternative = False
    return tuple(clauses)


def _term(match: re.Match[str], strict: bool) -> Term | None:
    negated = bool(match["minus"])
    field = match["field"] and match["field"].casefold()
    value = match["regex"] or match["quoted"] or match["bare"] or ""
    if field == "feed":
        return FromFeed(negated, value)
    if field in ("after", "before"):
        if (time := _midnight(value)) is not None:
            return Since(negated != (field == "before"), time)
        if strict:
            raise FeedhostError(f"{field}: takes a date such as {field}:2026-12-01")
    if field not in ("title", "author", "tag"):
        field = None
    if match["regex"] and strict:
        return Regex(negated, field, _compile(value))
    prefix = bool(match["star"] or (match["bare"] or "").endswith("*"))
    words = tuple(fold(value).split())
    return Phrase(negated, field, words, prefix) if words else None


def _midnight(text: str) -> int | None:
    if not (match := _DAY.fullmatch(text)):
        return None
    year, month, day = (int(part or 1) for part in match.groups())
    try:
        return int(datetime(year, month, day, tzinfo=UTC).timestamp())
    except ValueError:
        return None


def _compile(expression: str) -> Pattern:
    import re2

    options = re2.Options()
    options.case_sensitive = False
    options.log_errors = False
    try:
        pattern: Pattern = re2.compile(expression, options)
    except re2.error as error:
        reason = error.args[0].decode(errors="replace")
        raise FeedhostError(f"that is no RE2 regular expression ({reason})") from None
    return pattern
