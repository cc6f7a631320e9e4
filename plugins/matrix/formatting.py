"""Turns a line into a Matrix message, and a Matrix message into the text that was meant."""

import re
from collections.abc import Callable
from html import escape, unescape
from urllib.parse import quote, unquote

from feedhost.sdk import Line, Span

from .homeserver import Json

# Characters. Escaped, doubled as HTML and encrypted, they still fit an event's 65,536 bytes.
LONGEST_LINE = 4000
COLORS = (
    *("#ffffff", "#000000", "#00007f", "#009300", "#ff0000", "#7f0000", "#9c009c", "#fc7f00"),
    *("#ffff00", "#00fc00", "#009393", "#00ffff", "#0000fc", "#ff00ff", "#7f7f7f", "#d2d2d2"),
)

_USER_ID = re.compile(r"@[^\s:]+:\S+")
_QUOTED_REPLY = re.compile(r"(?:>[^\n]*\n)+\n")
_LEADING_PILL = re.compile(
    r"""\s*(?:<p>)?<a\s[^<>]*?href=["']https://matrix\.to/#/([^"'?]+)[^<>]*>([^<]*)</a>"""
)


def write(line: Line, name_of: Callable[[str], str]) -> Json:
    plain, html, mentioned = "", "", []
    for span in _shortened(line.spans):
        text, link = span.text, None
        if span.mention and _USER_ID.fullmatch(text):
            mentioned.append(text)
            text, link = name_of(text)[:100], f"https://matrix.to/#/{quote(text, safe='@:')}"
        elif span.keep and text.startswith(("https://", "http://")):
            link = text
        plain += text
        html += _styled(span, f'<a href="{escape(link)}">{escape(text)}</a>' if link else None)
    content: Json = {
        # Push rules silence a notice before they look for mentions.
        "msgtype": "m.notice" if line.notice and not mentioned else "m.text",
        "body": plain,
        # Without this, even empty, a name or "@room" in the text would notify.
        "m.mentions": {"user_ids": sorted(set(mentioned))} if mentioned else {},
    }
    if html != escape(plain):
        content |= {"format": "org.matrix.custom.html", "formatted_body": html}
    if line.thread:
        content["m.relates_to"] = {
            "rel_type": "m.thread",
            "event_id": line.thread,
            "is_falling_back": True,
            "m.in_reply_to": {"event_id": line.thread},
        }
    return content


def _styled(span: Span, anchor: str | None) -> str:
    html = anchor or escape(span.text)
    for tag, wanted in (("b", span.bold), ("i", span.italic), ("u", span.underline)):
        if wanted:
            html = f"<{tag}>{html}</{tag}>"
    if span.color is not None:
        html = f'<span data-mx-color="{COLORS[span.color]}">{html}</span>'
    return html


def _shortened(spans: tuple[Span, ...]) -> list[Span]:
    """The longest spans give way. A link counts twice, since HTML spells it twice."""
    cap = LONGEST_LINE
    while cap > 8 and sum(min(len(s.text), cap) * (1 + s.keep) for s in spans) > LONGEST_LINE:
        cap = cap * 9 // 10
    return [
        span
        if len(span.text) <= cap
        else Span("(link too long to show)")
        if span.keep
        else span._replace(text=f"{span.text[:cap]}…{' ' * span.text.endswith(' ')}")
        for span in spans
    ]


def read(content: Json, us: str, our_name: str, nick: str) -> str | None:
    """What was said, with any way of addressing us spelled `nick: `. None if it is not talk."""
    relation = content.get("m.relates_to") or {}
    if content["msgtype"] not in ("m.text", "m.emote") or relation.get("rel_type") == "m.replace":
        return None
    text: str = content["body"]
    html = content.get("formatted_body") or ""
    if "m.in_reply_to" in relation and text.startswith(("> <@", "> * <@")):
        quoted = _QUOTED_REPLY.match(text)
        text, html = text[quoted.end() if quoted else 0 :], html.rpartition("</mx-reply>")[2]
    text = text.strip()
    if content["msgtype"] == "m.emote":
        return text
    forms = [rf"{re.escape(us)}(?:[:,]?\s|[:,]?$)"]
    if our_name:
        forms.append(rf"{re.escape(our_name)}[:,]")
    if (pill := _LEADING_PILL.match(html)) and unquote(pill[1]) == us:
        # Clients spell a pill in the plain text as its label, or as a Markdown link.
        forms += [r"\[[^\]]*\]\(\S+?\)\s?[:,]?", rf"@?{re.escape(unescape(pill[2]))}\s?[:,]?"]
    if addressed := re.match("|".join(forms), text, re.IGNORECASE):
        return f"{nick}: {text[addressed.end() :].lstrip()}"
    return text


def thread_of(content: Json) -> str | None:
    relation = content.get("m.relates_to") or {}
    root = relation.get("event_id")
    return root[:255] if relation.get("rel_type") == "m.thread" and isinstance(root, str) else None
