"""Fits sanitised HTML to our pages: where its files and links lead, and which way it runs.

It takes only what `safe_html` wrote, in which every element is closed, every value is in double
quotes, and text has no `<`.
"""

import re
from collections.abc import Callable
from html import escape, unescape

from feedhost.formats.direction import RTL_LETTER, by_words, count_words
from feedhost.formats.item_files import WITH_FILES, file_tag
from feedhost.formats.links import clean_link
from feedhost.formats.videos import video_at

_VALUES = r'(?: [^\s=>]++="[^"]*+")'
_REST = r'(?:[^\s<&"«»“”،؛؟\u3000-\u303f\uff00-\uffef]|&amp;)++'  # of an address
# Every tag that has values is matched, so that nothing inside one is taken for text. Each choice
# begins with a plain character, which lets `re` skip all others.
_PART = re.compile(
    rf"<(?:([a-z][a-z0-9]*+)({_VALUES}++)|(/?(?:a|code|math|pre|table)))>"
    rf"|https?://{_REST}|gemini://{_REST}|www\.(?<![\w/.@-]www\.){_REST}"
)
_FRAME = re.compile(rf'<a href="([^"]*+)"{_VALUES}*+>([^<]*+)</a>')
_TAG = re.compile(rf"<(/?)([a-z][a-z0-9]*+)({_VALUES}*+)>")
_CODE = {"code", "math", "pre"}
_BLOCKS = {
    *("p", "div", "blockquote", "center", "h1", "h2", "h3", "h4", "h5", "h6", "ul", "ol", "li"),
    *("dl", "dt", "dd", "table", "caption", "td", "th", "figure", "figcaption", "details"),
    "summary",
}
_BESIDE = ' target="_blank"'
# What scrolls sideways must be in reach of the keyboard.
_TABLE_FRAME = '<div class="sideways" tabindex="0" role="group" aria-label="Table">'


def readable(
    html: str, file_address: Callable[[str], str], play_control: Callable[[str, str], str]
) -> str:
    """`play_control` gives the HTML for a video's address and title."""
    if RTL_LETTER.search(html):
        html = _with_directions(html)

    def frame(link: re.Match[str]) -> str:
        url, title = unescape(link[1]), unescape(link[2])
        video = video_at(url)
        return (
            play_control(url, "" if title == url else title) if video and video.framed else link[0]
        )

    html = _PART.sub(_Rewriter(file_address).rewritten, html)
    return _FRAME.sub(frame, html) if "youtube" in html or "vimeo" in html else html


class _Rewriter:
    def __init__(self, file_address: Callable[[str], str]) -> None:
        self._file_address = file_address
        self._open = dict.fromkeys(("a", "table", *_CODE), 0)

    def rewritten(self, part: re.Match[str]) -> str:
        name, values, depths = part[1] or part[3], part[2] or "", self._open
        if not name:
            in_prose = not (depths["a"] or any(depths[each] for each in _CODE))
            return _linked(part[0]) if in_prose else part[0]
        if name in WITH_FILES:
            return file_tag(name, values, self._file_address)
        if name[0] == "/":
            depths[name[1:]] -= 1
            return part[0] + "</div>" * (name == "/table" and not depths["table"])
        if name in depths:
            depths[name] += 1
        if name == "a" and ' href="' in values and ' href="#' not in values:
            return f"<a{values}{_BESIDE}>"
        if name == "pre":
            return f'<pre{values} class="sideways" tabindex="0">'
        return _TABLE_FRAME + part[0] if name == "table" and depths[name] == 1 else part[0]


def _linked(html: str) -> str:
    """An address in plain text, less the punctuation of the sentence around it."""
    text = unescape(html)
    unmatched = {end: text.count(end) - text.count(start) for start, end in ("()", "[]")}
    length = len(text)
    while (last := text[length - 1]) in ".,;:!?'’" or unmatched.get(last, 0) > 0:
        unmatched[last] = unmatched.get(last, 0) - 1
        length -= 1
    address, rest = text[:length], text[length:]
    url = clean_link(f"https://{address}" if address.startswith("www.") else address, None)
    if not url or "***" in url or "…" in url:  # with a part hidden or cut, it leads nowhere
        return html
    link = f'<a href="{escape(url)}" dir="ltr" rel="noopener noreferrer"{_BESIDE}>'
    return f"{link}{escape(address)}</a>{escape(rest)}"


def _with_directions(html: str) -> str:
    """Each block runs the way of its words, unless its publisher said which way. Code has none."""
    parts: list[str] = []
    blocks: list[tuple[int, str, int, int]] = []  # its place, its values, and the counts before it
    ltr = rtl = in_code = 0
    pieces = _TAG.split(f"<div>{html}</div>")
    for end, name, values, text in zip(*(pieces[at::4] for at in (1, 2, 3, 4)), strict=True):
        if name in _CODE:
            in_code += -1 if end else 1
        elif name in _BLOCKS and not end:
            values = values.replace(' dir="auto"', "")
            blocks.append((len(parts), values, ltr, rtl))
        elif name in _BLOCKS:
            place, its_values, ltr_before, rtl_before = blocks.pop()
            if ' dir="' not in its_values and any(words := (ltr - ltr_before, rtl - rtl_before)):
                parts[place] = f'<{name}{its_values} dir="{by_words(*words)}">'
        parts += f"<{end}{name}{values}>", text
        if text and not in_code:
            more_ltr, more_rtl = count_words(text)
            ltr, rtl = ltr + more_ltr, rtl + more_rtl
    return "".join(parts)
