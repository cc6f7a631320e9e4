"""Tells the tokens in an address from its names and search words."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

HIDDEN = "***"

_RUN = re.compile(r"(?<!%)(?<!%[0-9A-F])(?:[A-Z0-9_+=~-]|%(?:2[BF]|3D)){10,}", re.I)
# Such as feed, qBittorrent, FFmpeg, OpenRCT2, i18next, 2026 or v2.
_WORD = re.compile(
    r"""(?!.*?[^aeiouyA-Z\d]{7})
        (?:[A-Za-z][a-z]{2,19}(?:[A-Z][a-z]{2,19}){0,4}\d{0,4}
          |(?=.*[aeiouy])(?:[a-z]{0,2}[A-Z]|[A-Z]{2,5})[a-z]{4,19}(?:[A-Z][a-z]{3,19}){0,3}
           (?:[A-Z]{2,4})?\d{0,4})
      |(?:[a-z]{0,2}|[A-Z]{1,6}|[A-Z][a-z])\d{0,4}|\d{1,9}[a-z]{0,2}|[a-z]\d{1,2}[a-z]{1,6}""",
    re.X,
)
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_SYLLABLES = re.compile(r"(?=.*[g-z])(?=.{3})(?!.*[^aeiouy]{5}).*[aeiouy].*", re.I)
_LONGEST_NAME = 40
# YouTube's channels and playlists, and Bluesky's accounts.
_PUBLIC_ID = re.compile(
    r"(?<![\w-])(?:U[CU][\w-]{22}|PL[\w-]{32}|PL[0-9A-F]{16}|(?<=did:plc:)[a-z2-7]{24})(?![\w-])"
)
# Where people and projects are named, who spell themselves in any way.
_PUBLIC_PATH = re.compile(
    r"""(?!/private/)(?:
        /[^/]+/[^/]+/(?:releases|tags|issues|discussions|wiki|commits(?:/.+)?)\.(?:atom|rss)
      | /.+/-/(?:tags|releases|issues|merge_requests|commits/.+)(?:\.atom)?
      | /rss/project/[^/]+/releases\.xml
      | /(?:r|u|user)/[^/]+(?:/[a-z]+)?/\.rss | /r/[^/]+\.rss | /@[^/]+(?:\.rss|/rss) )""",
    re.X,
)
_SURELY_RANDOM = 16  # characters in one word of such a path
_NAMED_PATH = re.compile(
    r"""/[^/]+/[^/]+/(?:releases|tags|commits|issues|discussions|wiki|merge_requests)\b
      | /-/ | /@ | /tags?/ | /\.rss$ | ^/r/ | ^/users/[^/]+\.rss$ | ^/[^/]+(?:/[^/]+)?\.atom$""",
    re.X,
)
FEED_WORD = re.compile(
    r"(?:atom|commits|feeds?|index|issues|json|podcasts?|private|releases|rss2?|tags|xml|-|)"
    r"(?:\.\w+)?",
    re.I,
)
_AFTER_SECRET_NAME = re.compile(
    rf"(/(?:tokens?|keys?|apikey|secret|auth)/(?!{FEED_WORD.pattern}(?:/|$))|;\w+=)[^/]+", re.I
)

_PARAMETER = re.compile(r"[^&;]+")
_SECRET_NAME = re.compile(
    r"""token|secret|passw|credential|signature|session|authoriz|cookie
      | (?:(?<!sort)(?<!sort_)(?<!search)(?<!project)(?<!space)key|auth|pass|private|hmac|jwt
        |(?<![a-z])(?:sig|sid|pwd?))(?![a-z])""",
    re.I | re.X,
)
# Parameters whose values are search words or names.
_NAMING = re.compile(
    r"""q|query|search(?:_?(?:query|terms?|text))?|keywords?|terms?|id_list|ceid|cat|category
      |labels?(?:_name)?(?:\[\])?|tags?|milestone(?:_title)?|branch|title
      |(?:assignee|author|user)(?:_?(?:name|username))?""",
    re.I | re.X,
)
# A secret's parameter can be called anything, so it is the harmless ones that are listed.
_HARMLESS_NAME = re.compile(
    r"""action|alt|atom|count|days|feed|format|gl|hl|json|lang|language|limit|max_?results
      |order(?:_?by)?|output|page|paged|points|post_type|ref_type|restrict_sr|rss2?|s|scope
      |section|sort(?:_?(?:by|order))?|start|state|status|t|topic|type|view|xml""",
    re.I | re.X,
)
_PLAIN_VALUE = re.compile(r"[A-Za-z_+,.-]*|\d{1,5}|(?:rss|atom)[\d.]{1,3}")


def is_secret_name(name: str) -> bool:
    """Of a parameter or a header."""
    return bool(_SECRET_NAME.search(name))


def shown_path(path: str) -> str:
    if _PUBLIC_PATH.fullmatch(path):
        long_words = re.findall(rf"[A-Za-z0-9]{{{_SURELY_RANDOM},}}", path)
        if all(map(_could_be_name, long_words)):
            return path
    return _hide(_AFTER_SECRET_NAME.sub(rf"\1{HIDDEN}", path), bool(_NAMED_PATH.search(path)))


def shown_query(query: str) -> str:
    """Hides all that is not known to be harmless."""
    return _PARAMETER.sub(lambda pair: _shown_parameter(pair[0]), query)


def secrets_in_query(query: str) -> Iterator[str]:
    """Only what is likely to be secret, since these are removed from items too."""
    for pair in _PARAMETER.findall(query):
        name, _, value = pair.partition("=")
        if _shown_parameter(pair) == pair:
            continue
        if is_secret_name(name) or HIDDEN in _hide(value.strip("=") or name):
            yield from (pair, value if value.strip("=") else name)
        elif not (value.isdecimal() and _PLAIN_VALUE.fullmatch(value)):
            yield pair


def random_parts(text: str) -> Iterator[str]:
    """Each run that looks random, and each piece of it that would by itself."""
    for run in _RUN.findall(text):
        yield from (part for part in (run, *re.split("[-_+]", run)) if _hide(part) == HIDDEN)


def _shown_parameter(pair: str) -> str:
    name, equals, value = pair.partition("=")
    if name in ("channel_id", "playlist_id"):
        return pair
    if _NAMING.fullmatch(unquote(name)):
        return name + equals + _hide(value, among_names=True)
    if _HARMLESS_NAME.fullmatch(name) and _PLAIN_VALUE.fullmatch(value):
        return name + equals + _hide(value)
    # With no value, the name may be the secret: bare, or base64 with its padding.
    return f"{_hide(name)}={HIDDEN}" if value.strip("=") else HIDDEN


def _hide(text: str, among_names: bool = False) -> str:
    """Hide each long run of letters and digits that does not read as words."""

    def judge(run: re.Match[str]) -> str:
        words = re.split(r"[-_+=]|%2[BF]|%3D", run[0])
        is_word = _could_be_name if among_names else _WORD.fullmatch
        innocent = all(map(is_word, words)) or _PUBLIC_ID.match(text, run.start())
        return run[0] if innocent else HIDDEN

    return _RUN.sub(judge, text)


def _could_be_name(word: str) -> bool:
    """Such as n00b, 3blue1brown or AUTOMATIC1111."""
    if len(word) > _LONGEST_NAME:
        return False
    if _WORD.fullmatch(word) or (len(word) <= 6 and (word.islower() or word.isupper())):
        return True
    pieces = _PIECE.findall(word)
    spoken = sum(len(piece) for piece in pieces if _SYLLABLES.fullmatch(piece))
    return len(pieces) <= 4 and spoken >= len(word) / 2
