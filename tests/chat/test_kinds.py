import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from feedhost.chat.kinds import fold_room
from feedhost.config import ChatSettings, Config

CONFIG = Config(chat={"irc": ChatSettings("ircs://host"), "work": ChatSettings("XMPP://bot@host")})


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        ("IRC/#ÄPFEL", "irc/#Äpfel"),
        ("irc/#Ä@Home", "irc/#Ä@home"),
        ("irc/account:ÄNNE", "irc/account:Änne"),
        ("Work/ÄPFEL@Rooms", "work/äpfel@rooms"),
        ("work/#ÄPFEL%irc.host@Gateway", "work/#Äpfel%irc.host@gateway"),
        ("unknown/ÄPFEL@Rooms", "unknown/äpfel@rooms"),
        ("notify/ÄPFEL", "notify/Äpfel"),
        ("#ÄPFEL", "#Äpfel"),
        ("ÄPFEL@Rooms", "äpfel@rooms"),
        ("Console", "console"),
    ],
)
def test_the_stored_spelling_of_a_room(typed, stored):
    assert fold_room(CONFIG, typed) == stored


@given(st.sampled_from(["irc/", "work/", "other/", ""]), st.text("aAäÄİß#&@/ "))
def test_a_stored_spelling_stays_as_it_is(network, name):
    stored = fold_room(CONFIG, network + name)
    assert fold_room(CONFIG, stored) == stored


def test_the_kinds_import_no_protocol():
    code = "import sys, feedhost.chat.kinds; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"twisted", "slixmpp", "irctokens"} & set(imported)


def test_a_matrix_room_keeps_its_case_before_its_network_is_configured():
    assert fold_room(Config(), "Home/!AbC:example.org") == "home/!AbC:example.org"
