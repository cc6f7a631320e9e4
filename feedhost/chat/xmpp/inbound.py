"""Turns a live message into a `Message`, with the rights that the server vouches for."""

from collections.abc import Container, Iterable
from xml.etree.ElementTree import Element

from feedhost.chat.network import Message, Rights
from feedhost.chat.text import clean
from feedhost.chat.xmpp import stanzas
from feedhost.chat.xmpp.rooms import Muc

_OLD_DELAY = "{jabber:x:delay}x"


def hear(
    network: str, stanza: Element, room: Muc | None, rooms: Iterable[Muc], owners: Container[str]
) -> Message | None:
    """`room` is the room that the stanza came through, in public or in private."""
    text, kind = stanzas.body(stanza), stanza.get("type", "normal")
    is_old = any(child.tag in (stanzas.DELAY, _OLD_DELAY) for child in stanza)
    if not text or is_old or kind not in ("groupchat", "chat", "normal"):
        return None
    bare, nick = stanzas.split(stanza.get("from", ""))
    public = kind == "groupchat"
    account: str | None
    if room:
        occupant = room.occupants.get(nick)
        if not (room.joined and occupant) or nick == room.nick:
            return None
        address, account, origin = f"{bare}/{nick}", occupant.account, occupant.origin
        rights = Rights.OPERATOR if public and occupant.moderator else Rights.ANYONE
    elif public or "@" not in bare or stanza.find(stanzas.MUC_USER + "x") is not None:
        return None  # from a server, or through a room that we have left
    else:
        address = account = origin = bare
        nick, rights = bare.partition("@")[0], Rights.ANYONE
    return Message(
        network=network,
        room=room.name if room and public else None,
        nick=clean(nick),
        address=address,
        identity=account,
        origin=origin,
        rights=Rights.OWNER if account and account in owners else rights,
        text=clean(text.removeprefix("/me ")),
        action=text.startswith("/me "),
        our_nick=room.nick if room else None,
        operates=() if public else tuple(each.name for each in rooms if each.is_moderator(origin)),
    )
