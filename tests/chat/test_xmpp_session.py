"""The XMPP session alone."""

from xml.etree.ElementTree import fromstring

import pytest

from feedhost.chat.network import Message, Rights
from feedhost.chat.xmpp.session import XmppSession
from feedhost.config.settings import ChatSettings

BOSS = "boss@example.org"


@pytest.mark.parametrize(
    ("service", "believed"),
    [
        ("example.org", True),
        ("Rooms.Example.org", True),
        ("rooms.partner.example", True),
        ("deeper.rooms.partner.example", False),
        ("notexample.org", False),
        ("example.org.elsewhere.example", False),
    ],
)
def test_only_a_trusted_service_can_name_an_owner(service, believed):
    settings = ChatSettings(
        "xmpp://bot@example.org", owners=(BOSS,), trusted_services=("rooms.Partner.example",)
    )
    session = XmppSession("net", settings, lambda: 1000.0, "bot@example.org")
    session.join(room := f"news@{service}", None)
    muc = "<x xmlns='http://jabber.org/protocol/muc#user'>{}</x>".format
    for tag, nick, kind, content in [
        ("presence", "boss", "", muc(f"<item jid='{BOSS}/phone' role='participant'/>")),
        ("presence", "feedhost", "", muc("<status code='110'/>")),
        ("message", "", "type='groupchat'", "<subject/>"),
        ("message", "boss", "type='groupchat'", "<body>!join elsewhere</body>"),
    ]:
        xml = f"<{tag} xmlns='jabber:client' from='{room}/{nick}' {kind}>{content}</{tag}>"
        session.receive(fromstring(xml))
    [heard] = [event for event in session.poll() if isinstance(event, Message)]
    expected = (Rights.OWNER, BOSS) if believed else (Rights.ANYONE, None)
    assert (heard.rights, heard.identity) == expected
    assert (heard.origin == BOSS) == believed
    assert session.owners_present() == [BOSS] * believed
