"""The lists of feeds that people import: OPML, or one address to a line."""

import re
from collections.abc import Iterator

from msgspec import Struct

from feedhost.formats.links import clean_link, without_feed_scheme
from feedhost.formats.opml import outlines
from feedhost.formats.text import decode, one_line
from feedhost.model import FeedRef
from feedhost.problems import FeedhostError, Problem

MAX_LIST_BYTES = 16 * 2**20

_OPML = re.compile(r"<(?:opml|outline)[\s>]", re.I)
_OTHER_FILES = (
    (r"\APK\x03\x04", "formats.list_is_zip"),
    (r"[\x00-\x08]", "formats.list_is_binary"),
    (r"<(?:rss|feed|rdf:RDF)[\s>]|jsonfeed\.org/version", "formats.list_is_feed"),
    (r"<(?:!doctype html|html|body)\b", "formats.list_is_page"),
    (r"\A\s*+<\w+[\s>]", "formats.list_is_other_xml"),
    (r"\A\s*+(?:\{|\[\s*+[{\"])", "formats.list_is_json"),
)
_ADDRESS = re.compile(r"(?<![\w+.-])(?:feed:)?[a-z][\w+.-]*+://[^\s\"<>“”|]++", re.I)
_BARE_ADDRESS = re.compile(
    r"(?://)?(?:(?:[\w-]++\.)++(?:[^\W\d]{2,}|xn--\w+|\d{1,3})|localhost)(?::\d+)?(?:[/?]\S*)?"
)
_BULLET = re.compile(r"^(?:[-*+•]|\d+[.)])\s+")
_COMMENT = re.compile(r"(?:^|\s)#|^;|^//(?:\s|https?:)")
_TAG = re.compile(r'"([^"]*)"|(\S+)')
_HEADER = re.compile(r"(?!.*://)(?=.*(?:url|feed|link|address))[^,;\t]*([,;\t])", re.I)


class FeedList(Struct, frozen=True):
    feeds: list[FeedRef]
    skipped: list[Problem]  # these never quote a line, which may hold a password


def read_feed_list(data: bytes) -> FeedList:
    """The distinct feeds in the file, in its order."""
    text = list_text(data)
    is_opml = _OPML.search(text)
    if not is_opml:
        for sign, code in _OTHER_FILES:
            if re.search(sign, text[:4096], re.I):
                raise FeedhostError(code)
    listings: dict[str, list[FeedRef]] = {}
    skipped = []
    for line, found in outlines(text) if is_opml else _lines(text):
        if isinstance(found, Problem):
            skipped.append(Problem("formats.at_line", {"line": line}, found))
        elif url := web_address(found.url):
            listings.setdefault(url, []).append(found)
        else:
            skipped.append(Problem("formats.at_line", {"line": line}, Problem("formats.not_http")))
    if not (listings or is_opml):
        raise FeedhostError("formats.list_is_empty")
    return FeedList([_merged(url, refs) for url, refs in listings.items()], skipped)


def list_text(data: bytes) -> str:
    """The text of a file to import, with every line end a line feed."""
    if len(data) > MAX_LIST_BYTES:
        raise FeedhostError("formats.list_too_large", megabytes=MAX_LIST_BYTES >> 20)
    return decode(data).replace("\r\n", "\n").replace("\r", "\n").replace("\ufeff", "")


def web_address(url: str) -> str | None:
    """The address as written, given a scheme if it lacks one, or None if it is no feed's."""
    if url.startswith("plugin:") and "@" not in url and url.isprintable():
        return url
    url = without_feed_scheme(url)
    if _BARE_ADDRESS.fullmatch(url):
        url = "https://" + url.removeprefix("//")
    return url if url.isprintable() and (clean_link(url, None) or "").startswith("http") else None


def _merged(url: str, refs: list[FeedRef]) -> FeedRef:
    """A feed that is listed several times, and so is in each of those folders."""
    named = (folder for ref in refs for folder in (ref.folder, *ref.other_folders) if folder)
    folder, *others = list(dict.fromkeys(named)) or [""]
    title = next((ref.title for ref in refs if ref.title), None)
    site = next((ref.site for ref in refs if ref.site), None)
    return FeedRef(url, title, folder or None, site, tuple(others))


def _lines(text: str) -> Iterator[tuple[int, FeedRef | Problem]]:
    separator = None
    for number, line in enumerate(text.split("\n"), 1):
        line = line.replace("\u200b", "").strip()
        if comment := _COMMENT.search(line):
            line = line[: comment.start()]
        line = _BULLET.sub("", line)
        if not line.strip(',;\t "'):
            continue
        if re.match(r'"?(?:query|exec|filter):', line):
            yield number, Problem("formats.newsboat_special_feed")
        elif address := _ADDRESS.search(line):
            before, url, after = line[: address.start()], address[0], line[address.end() :]
            if mark := separator or (before[-1:] if before.endswith((",", ";")) else None):
                url = url if before.endswith('"') else url.partition(mark)[0]
            url, *others = re.split(r"[,;](?=https?://)|\]\(", url)
            for opening, closing in ("()", "[]", "''", "``"):
                url = url.partition(closing)[0] if before.endswith(opening) else url
            yield number, _feed(url.rstrip(",;"), before, "" if separator else after)
            if (others and not before.endswith("[")) or _ADDRESS.search(after):
                yield number, Problem("formats.several_addresses")
        elif _BARE_ADDRESS.fullmatch(url := next(iter(line.split()), "").strip("\"',;")):
            yield number, _feed(url, "", line.partition(url)[2].lstrip("\"',;"))
        elif not separator and (header := _HEADER.match(line)):
            separator = header[1]
        else:
            yield number, Problem("formats.no_address")


def _feed(url: str, before: str, after: str) -> FeedRef:
    """Words before an address name it. Those after are newsboat's tags, where ~ marks a title."""
    title, folder = before.strip(" \t\"'“`,;:|=-<[]("), None
    if after[:1].isspace() or after[:2] == '" ':
        tags = [quoted or bare for quoted, bare in _TAG.findall(after[1:])]
        title = next((tag[1:] for tag in tags if tag.startswith("~")), title)
        plain = (tag for tag in tags if tag[:1] not in "~!" and "://" not in tag)
        folder = None if before.strip('"') or tags[:1] in (["-"], ["|"]) else next(plain, None)
    return FeedRef(url, one_line(title) or None, one_line(folder or "") or None)
