import re
from pathlib import Path

import pytest

import feedhost.config
from feedhost.chat.kinds import KINDS
from feedhost.config import Config
from feedhost.config.duration import Duration
from feedhost.config.home import Home
from feedhost.config.load import load_config
from feedhost.problems import FeedhostError

OIDC = '[web.oidc]\nissuer = "https://id.example"\nclient_id = "feedhost"\n'
IRC = '[chat.net]\nurl = "ircs://irc.example"\n'


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "feedhost.toml").write_bytes(text.encode(encoding))
        return load_config(Home(tmp_path), KINDS)

    return load


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[fetch]\nintervall = "1m"', "unknown key fetch.intervall; did you mean fetch.interval?"),
        ("[anounce]", "unknown key anounce; did you mean announce?"),
        ("burst = 3", "did you mean announce.burst?"),
        ('[web]\nca_file = "x"', "ca_file belongs at the top"),
        (IRC + "channels = []", "unknown key chat.net.channels; did you mean chat.net.rooms?"),
        ('[chat]\nurl = "ircs://irc.example"', "expected a section, such as [chat.libera]"),
        ("[chat.net]", "chat.net.url is missing"),
        ("[fetch]\ninterval = 15", "fetch.interval: '15' is not a length of time such as"),
        ('[fetch]\ninterval = "8d"', "fetch.interval: an interval must be from 1s to 7d"),
        ('[fetch]\nallow_private = ["lan"]', "fetch.allow_private: 'lan'"),
        ('[announce]\nburst = "5"', "announce.burst: Expected `int`"),
        (
            '[announce]\ntemplate = "$titel"',
            "announce.template: templates have no $titel; the nearest is $title",
        ),
        ('[web]\nsignup = "on"', 'web.signup: expected "off" or "operators" or "anyone"'),
        ("[web]\noidc = true", "expected a section, such as [web.oidc]"),
        ('[web]\nclient_id = "x"', "did you mean web.oidc.client_id?"),
        (OIDC.replace("web.", ""), "did you mean web.oidc?"),
        (OIDC.replace("client_id", "clientid"), "did you mean web.oidc.client_id?"),
        (OIDC.partition("client")[0], "web.oidc.client_id is missing"),
        (OIDC.replace("https", "http"), "web.oidc.issuer: expected https://"),
        (OIDC.replace("https://", ""), "web.oidc.issuer: expected https://"),
        (OIDC + 'client_secret = " "', "web.oidc.client_secret: it is empty"),
        (OIDC + 'client_secret_file = "absent"', "web.oidc.client_secret_file: cannot read"),
        (OIDC + 'client_secret = "a"\nclient_secret_file = "b"', "not both"),
        (OIDC + 'signup_claim = "roles"', "web.oidc.signup_claim: it has no effect"),
        (OIDC + 'scopes = ["profile groups"]', "web.oidc.scopes: each scope is one word"),
        ('[web]\nlisten = "unix:"', "web.listen: expected a path"),
        ('[web]\nlisten = "systemd:web"', 'web.listen: write "systemd:" alone'),
        ('[web]\nlisten = "8470"', "web.listen: '8470' is not HOST:PORT"),
        (IRC + 'rooms = "#news"', 'chat.net.rooms: expected a list, such as ["#news"]'),
        (IRC + 'rooms = ["news"]', "chat.net.rooms: 'news' is not a room's name, such as #news"),
        (IRC + 'owners = ["alice"]', "chat.net.owners: 'alice' is no identity"),
        (
            IRC + "direct_tls = true",
            "chat.net.direct_tls: it has no effect on this kind of network",
        ),
        ('[chat.net]\nurl = "xmpp://a@b"', "chat.net.password: it is missing"),
        ('[chat.net]\nurl = "xmpp://b"', "chat.net.url: expected the bot's own address"),
        (IRC + 'nick = "a b"', "chat.net.nick"),
        (IRC + 'password_file = "absent"', "chat.net.password_file: cannot read"),
        ('[chat.net]\nurl = "irc.example"', "chat.net.url: expected ircs://HOST"),
        ('ca_file = "feedhost.toml"', "holds no PEM certificate"),
        ("[fetch\n", "line 1"),
        ("[fetch]\ninterval = 15m", "with text in straight quotes"),
        (IRC + "password = 1234", "chat.net.password: expected text, in quotes"),
        ("[[chat]]", "chat: expected a section, such as [chat.libera]"),
        ('[chat.net]\nurl = "ircs://irc.example/#news"', "channels in rooms ="),
        ('[chat.net]\nurl = "ircs://bot:secret@irc.example"', "have keys of their own"),
        ('[chat.net]\nurl = "ircs://bot:sec/ret@irc.example"', "url: expected ircs://HOST"),
    ],
)
def test_a_mistake_names_its_key(load, text, message):
    with pytest.raises(FeedhostError, match=re.escape(message)):
        load(text)


def test_an_xmpp_server_needs_no_port_and_a_secret_may_be_under_a_tilde(
    load, tmp_path, monkeypatch
):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "secret").write_text("word")
    text = '[chat.net]\nurl = "XMPP://a@b"\nserver = "xmpp.example"\npassword_file = "~/secret"'
    chat = load(text).chat["net"]
    assert chat.password == "word"


def test_windows_files_read_the_same(load, tmp_path):
    (tmp_path / "secret").write_bytes(b"\xef\xbb\xbfpass word\r\n")
    config = load((IRC + 'password_file = "secret"\n').replace("\n", "\r\n"), "utf-8-sig")
    assert config.chat["net"].password == "pass word"
    with pytest.raises(FeedhostError, match="save it as UTF-8"):
        load(IRC, "utf-16")


def test_the_example_shows_the_defaults_and_is_valid_with_every_line_in_use(
    load, tmp_path, certificates
):
    example = Path(feedhost.config.__file__).with_name("example.toml").read_text()
    (tmp_path / "libera.secret").write_text("secret")
    (tmp_path / "oidc.secret").write_text("secret")
    (tmp_path / "ca.pem").write_bytes((certificates / "ca.pem").read_bytes())
    config = load(re.sub(r"(?m)^# (?=\[|\w+ = )", "", example))
    assert config.announce == Config().announce
    assert config.fetch.interval == Config().fetch.interval
    assert config.rooms()["libera/#staff"] == "its-key"


@pytest.mark.parametrize(("text", "seconds"), [("90s", 90), ("1h30m", 5400), ("2 Days", 172800)])
def test_durations(text, seconds):
    assert Duration.parse(text) == seconds


def test_rooms_are_loaded_in_their_stored_spelling(load):
    irc = IRC + 'rooms = ["#ÄRGER Key"]\n'
    xmpp = '[chat.work]\nurl = "xmpp://a@b"\npassword = "p"\nrooms = ["ÄRGER@Rooms.example"]'
    assert load(irc + xmpp).rooms() == {"net/#Ärger": "Key", "work/ärger@rooms.example": None}


def test_a_mistake_carries_its_key_and_its_cause(load):
    with pytest.raises(FeedhostError) as raised:
        load(IRC + 'prefix = "a b"')
    mistake = raised.value.problem.cause
    assert (mistake.facts["key"], mistake.cause.code) == ("chat.net.prefix", "config.bad_prefix")
