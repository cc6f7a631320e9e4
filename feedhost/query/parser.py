"""Turns any text into a tree. It reads past mistakes, and notes the first."""

import re
from datetime import UTC, datetime

from msgspec.structs import replace

from feedhost.problems import FeedhostError, Problem
from feedhost.query.links import link_phrases
from feedhost.query.patterns import Pattern, bytes_to_read, compile_pattern, too_large
from feedhost.query.tree import (
    And,
    FromFeed,
    Node,
    Or,
    Phrase,
    Query,
    Regex,
    Since,
    join,
    needed_words,
    negate,
)
from feedhost.query.words import fold, is_unspaced

MAX_DEPTH = 10

TOKEN = re.compile(
    r"""(?P<open>\() | (?P<close>\))
      | (?: (?P<or>OR|\|\|?) | (?P<and>AND|&&?) | (?P<not>NOT) ) (?![^\s()"“„])
      | (?P<minus>-)(?=[^\s)-]|-+[^\s)-])-*
      | (?P<field>(?ai:title|author|tag|link|feed|after|before)):(?!:)
      | (?P<regex> /(?P<expression>(?:\\.|[^/\\])+)/i?(?=\)*(?!\S)) )
      | (?P<quote> ["“„](?P<quoted>[^"“”]*)(?P<unquote>["“”])?\*? )
      | (?P<word> (?:[^\s()]|\([^\s()]*\))+ )  # open(2) is one word""",
    re.VERBOSE | re.DOTALL,
)
_DAY = re.compile(r"(\d{4})(?:-(\d\d?))?(?:-(\d\d?))?")
_AGE = re.compile(r"(\d{1,5})(h|d|w|mo|y)")
_HOURS = {"h": 1, "d": 24, "w": 7 * 24, "mo": 30 * 24, "y": 365 * 24}
# Unquoted words that look like syntax which this language does not have.
_MISLEADING = {
    r"(?!(?:mailto|magnet|urn|xmpp):)[^\W\d_][^\W\d]+(?:-[^\W\d]+)*:(?!:|//).*": (
        "query.unknown_field"
    ),
    r"[^/]*\w\|+\w.*|\|+\w.*|.*\w\|": "query.bar_for_or",
    r"!\w.*|[–—−]\w.*": "query.wrong_minus",
    r".*\*+[^*]*\w.*": "query.inner_star",
    r"/.*/[gimsux]{1,3}|/.*[\\|\[^$].*": "query.unclosed_regex",
}


class Parser:
    """all = any+, any = term (OR term)*, term = (- | NOT | field:)* (value | "(" all ")")"""

    def __init__(self, text: str, with_patterns: bool) -> None:
        self._with_patterns = with_patterns
        self._patterns: list[Pattern] = []
        self._texts: list[tuple[Node, str]] = []
        self._mistake: Problem | None = None
        self._depth = 0
        self._tokens = self._balanced(text)[::-1]

    def query(self) -> Query:
        root = self._all(None)
        mistake = self._mistake or too_large(self._patterns)
        query = Query(root, mistake, self._depth, bytes_to_read(self._patterns), needed_words(root))
        wanted = set(query.plain_terms())
        typed = " ".join(text for node, text in self._texts if node in wanted)
        has_prefix = any(isinstance(term, Phrase) and term.prefix for term, _ in query.terms())
        return replace(query, has_prefix=has_prefix, typed=tuple(fold(typed).split()))

    def _balanced(self, text: str) -> list[re.Match[str]]:
        """The tokens, less parentheses that close nothing or lie too deep."""
        tokens, depth = [], 0
        for token in TOKEN.finditer(text):
            if token["close"] and not depth:
                self._note(Problem("query.unopened_parenthesis"))
                continue
            depth += bool(token["open"])
            self._depth = max(self._depth, depth)
            if depth <= MAX_DEPTH or not (token["open"] or token["close"]):
                tokens.append(token)
            depth -= bool(token["close"])
        if depth:
            self._note(Problem("query.unclosed_parenthesis"))
        return tokens

    def _next_is(self, *kinds: str | None) -> bool:
        """None stands for the end."""
        return (self._tokens[-1].lastgroup if self._tokens else None) in kinds

    def _note(self, mistake: Problem) -> None:
        self._mistake = self._mistake or mistake

    def _all(self, field: str | None) -> Node | None:
        clauses: list[list[Node]] = []
        alternative = False
        while not self._next_is("close", None):
            if self._next_is("or", "and"):
                operator = self._tokens[-1]
                if clauses:
                    alternative = bool(self._tokens.pop()["or"])
                if not clauses or self._next_is("or", "and", "close", None):
                    self._note(Problem("query.lone_operator", {"text": operator[0]}))
                if clauses:
                    continue
            if term := self._term(field):
                clauses.append([*clauses.pop(), term] if alternative else [term])
                alternative = False
        return join(And, (join(Or, clause) for clause in clauses)) if clauses else None

    def _term(self, field: str | None) -> Node | None:
        negated = labelled = False
        while (token := self._tokens.pop()).lastgroup in ("minus", "not", "field"):
            if self._next_is("or", "and", "close", None) or (labelled and token["field"]):
                self._note(Problem("query.nothing_after", {"text": token[0]}))
                if not self._next_is("word", "quote", "regex", "open"):
                    break  # it counts as a word
            if token["field"]:
                field, labelled = token["field"].lower(), True
            else:
                negated = not negated
                if token[0].startswith("--"):
                    self._note(Problem("query.double_minus"))
        if token["open"]:
            if not (node := self._all(field)):
                self._note(Problem("query.empty_parentheses"))
            del self._tokens[-1:]
        else:
            if token["word"] and field != "link":
                self._check_word(token[0], labelled)
            node = self._value(token, field)
        return negate(node) if node and negated else node

    def _check_word(self, word: str, labelled: bool) -> None:
        # A colon is just a colon in tag:lang:en, or with nothing after it.
        no_field = labelled or (word.endswith(":") and self._next_is("or", "and", "close", None))
        for shape, code in list(_MISLEADING.items())[no_field:]:
            if "://" not in word and re.fullmatch(shape, word[:200]):
                self._note(Problem(code, {"text": word[:40]}))

    def _value(self, token: re.Match[str], field: str | None) -> Node | None:
        text = token["quoted"] if token["quote"] else token["expression"] or token[0]
        prefix = token[0].endswith("*") and bool(token["word"] or token["unquote"])
        if token["quote"] and not token["unquote"]:
            self._note(Problem("query.unclosed_quote"))
        if field == "feed":
            if token["regex"] or prefix or not text.strip():
                self._note(Problem("query.bad_feed"))
            return FromFeed(text)
        if field in ("after", "before"):
            if since := _since(text.lower()):
                return since if field == "after" else negate(since)
            self._note(Problem("query.bad_date", {"field": field}))
            field = None
        if token["regex"] and self._with_patterns:
            try:
                self._patterns.append(compile_pattern(text))
                return Regex(field, self._patterns[-1])
            except FeedhostError as error:
                self._note(error.problem)
        if node := _phrase(text, field, prefix):
            self._texts.append((node, text))
            return node
        if text == "-":
            self._note(Problem("query.lone_minus"))
        self._note(Problem("query.wordless_term", {"text": token[0][:40]}))
        return None


def _phrase(text: str, field: str | None, prefix: bool) -> Node | None:
    if field == "link":
        phrases = link_phrases(text, prefix)
        parts = [Phrase(field, words, prefix and words is phrases[-1]) for words in phrases]
        return join(And, parts) if parts else None
    if not (words := tuple(fold(text).split())):
        return None
    # Such a word is found inside longer ones anyway, and ト* would find ド.
    return Phrase(field, words, prefix and not is_unspaced(words[-1].decode()[0]))


def _since(text: str) -> Since | None:
    if age := _AGE.fullmatch(text):
        return Since(int(age[1]) * _HOURS[age[2]] * 3600, ago=True)
    if not (match := _DAY.fullmatch(text)):
        return None
    year, month, day = (int(part or 1) for part in match.groups())
    try:
        return Since(int(datetime(year, month, day, tzinfo=UTC).timestamp()))
    except ValueError:
        return None
