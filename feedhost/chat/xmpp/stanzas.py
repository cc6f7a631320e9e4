"""The XML that we send, and how to read the XML that we get."""

import re
from xml.etree.ElementTree import Element

from feedhost.chat.network import Line, Span
from feedhost.chat.text import clean, fit

CLIENT = "{jabber:client}"
DELAY = "{urn:xmpp:delay}delay"
MAM = "{urn:xmpp:mam:2}"
MUC = "{http://jabber.org/protocol/muc}"
MUC_USER = "{http://jabber.org/protocol/muc#user}"
PING = "{urn:xmpp:ping}ping"
RSM = "{http://jabber.org/protocol/rsm}"
_ERRORS = "{urn:ietf:params:xml:ns:xmpp-stanzas}"
_ORIGIN_ID = "{urn:xmpp:sid:0}origin-id"

MAX_BODY = 1500  # bytes; even fully escaped, within the 10,000 that every server must take
HISTORY_LENGTH = 100  # messages asked for on joining, and in each page of the archive

# How a body starts that clients show as an action, a quotation or a block of code.
_DIRECTIVE = re.compile(r"\s*(/me\b|>|```)", re.IGNORECASE)
_WORD_JOINER = "\u2060"


def element(tag: str, *children: Element, text: str | None = None, **attributes: str) -> Element:
    """The one place where XML is made, so that no character that XML forbids gets into it."""
    name = tag if tag.startswith("{") else CLIENT + tag
    made = Element(name, {key: clean(value) for key, value in attributes.items()})
    made.text = text and clean(text)
    made.extend(children)
    return made


def body_of(line: Line) -> str:
    text = fit(line.spans, MAX_BODY, lambda spans: "".join(map(_style, spans))).strip()
    return _WORD_JOINER + text if _DIRECTIVE.match(text) else text


def _style(span: Span) -> str:
    marks = "*" * span.bold + "_" * span.italic
    core = span.text.strip()
    if span.keep or not core:  # a mark would become part of a link
        return span.text
    return span.text.replace(core, marks + core + marks[::-1], 1)


def message(to: str, kind: str, id: str, line: Line) -> Element:
    parts = [element("body", text=body_of(line))]
    if line.id:
        parts.append(element(_ORIGIN_ID, id=line.id))
    if not any(span.bold or span.italic for span in line.spans):
        parts.append(element("{urn:xmpp:styling:0}unstyled"))
    return element("message", *parts, to=to, type=kind, id=id)


def join(occupant: str, key: str | None, history: int = HISTORY_LENGTH) -> Element:
    wishes = [element(MUC + "history", maxstanzas=str(history))]
    if key:
        wishes.append(element(MUC + "password", text=key))
    return element("presence", element(MUC + "x", *wishes), to=occupant)


def accept_defaults() -> Element:
    """What unlocks a room that our joining created."""
    form = element("{jabber:x:data}x", type="submit")
    return element("{http://jabber.org/protocol/muc#owner}query", form)


def archive_page(before: str) -> Element:
    size, end = element(RSM + "max", text=str(HISTORY_LENGTH)), element(RSM + "before", text=before)
    return element(MAM + "query", element(RSM + "set", size, end))


def answer(request: Element) -> Element:
    """We answer pings, and decline all else."""
    address = {"to": sender} if (sender := request.get("from")) else {}
    if request.find(PING) is not None:
        return element("iq", type="result", id=request.get("id", ""), **address)
    error = element("error", element(_ERRORS + "service-unavailable"), type="cancel")
    return element("iq", error, type="error", id=request.get("id", ""), **address)


def split(address: str) -> tuple[str, str]:
    """An address's bare part, as it is compared, and its resource or nick."""
    bare, _, resource = address.partition("/")
    return bare.lower(), resource


def attribute(stanza: Element, path: str, name: str) -> str | None:
    found = stanza.find(path)
    return None if found is None else found.get(name)


def body(stanza: Element) -> str | None:
    return stanza.findtext(CLIENT + "body")


def origin_id(stanza: Element) -> str | None:
    return attribute(stanza, _ORIGIN_ID, "id")


def occupant_id(stanza: Element) -> str | None:
    return attribute(stanza, "{urn:xmpp:occupant-id:0}occupant-id", "id")


def item(stanza: Element, name: str) -> str | None:
    """What a room says about an occupant: its `jid`, `role` or new `nick`."""
    return attribute(stanza, f"{MUC_USER}x/{MUC_USER}item", name)


def statuses(stanza: Element) -> set[str | None]:
    return {status.get("code") for status in stanza.iterfind(f"{MUC_USER}x/{MUC_USER}status")}


def archived(stanza: Element) -> Element | None:
    return stanza.find(f"{MAM}result/{{urn:xmpp:forward:0}}forwarded/{CLIENT}message")


def condition(stanza: Element) -> str | None:
    """The name of a stanza's error, if it is one."""
    if stanza.get("type") != "error":
        return None
    tags = (child.tag for child in stanza.iterfind(f"{CLIENT}error/{_ERRORS}*"))
    names = (tag.removeprefix(_ERRORS) for tag in tags)
    return next((name for name in names if name != "text"), "undefined-condition")


def complaint(stanza: Element) -> str:
    return clean(stanza.findtext(f"{CLIENT}error/{_ERRORS}text") or condition(stanza) or "")
