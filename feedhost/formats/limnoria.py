"""A Limnoria (Supybot) bot's feeds and channels, from its registry file."""

import re
from collections.abc import Iterator

from msgspec import Struct

from feedhost.formats.entry import number
from feedhost.formats.feedlist import list_text, web_address
from feedhost.formats.text import one_line
from feedhost.model import FeedRef
from feedhost.problems import FeedhostError

MAX_ANNOUNCEMENTS = 100_000

_DEFAULT_TEMPLATE = "News from $feed_name: $title <$link>"
_DEFAULT_WAIT = 1800
_RSS = ("plugins", "rss")
_SIGN = re.compile(
    rb"(?:^|\r)(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?[ \t]*+supybot\.\S{1,200}:\s", re.M | re.I
)
_SETTING = re.compile(r"supybot\.((?:\\.|[^\\\s:])++)[ \t]*:(?: (.*)|\s*(.*))", re.I)
_KEY_PART = re.compile(r"(?:\\.|[^\\.])+")
_ESCAPE = re.compile(r"\\(?:x([0-9a-f]{2})|u([0-9a-f]{4})|U(000[0-9a-f]{5})|(.))", re.I)
_LETTERS = {"n": "\n", "r": "\r", "t": "\t"}
_SERVER = re.compile(r"(\[[0-9a-f:.]+\]|[0-9a-f:]+:[0-9a-f]*(?=:\d)|[\w.-]+)(?::(\d{1,5}))?", re.I)
# Settings that change what a user gets, with Limnoria's default for each.
_NOT_CARRIED = {
    "format": "$date: $title <$link>",
    "headlineSeparator": "|",
    "sortFeedItems": "asInFeed",
    "defaultNumberOfHeadlines": "1",
    "initialAnnounceHeadlines": "5",
    "maximumAnnounceHeadlines": "5",
}
_LOGINS = {
    ("password",): "server password",
    ("sasl", "password"): "SASL password",
    ("sasl", "ecdsa_key"): "ECDSA key",
    ("certfile",): "client certificate",
    ("socksproxy",): "SOCKS proxy",
}


class Channel(Struct, frozen=True):
    name: str
    key: str | None = None


class Network(Struct, frozen=True):
    name: str
    url: str | None  # irc:// or ircs://; None if the file names no server
    nick: str | None
    channels: tuple[Channel, ...]


class Announcement(Struct, frozen=True):
    """One feed in one channel.

    Limnoria looks for keywords as case-sensitive substrings of an item's title and description.
    An item needs one word of the whitelist, if there is one, and none of the blacklist.
    """

    network: str
    channel: str
    name: str | None  # None for a feed that was announced by its address
    url: str
    template: str | None = None  # None for Limnoria's default
    whitelist: tuple[str, ...] = ()
    blacklist: tuple[str, ...] = ()
    notice: bool = False
    wait: int | None = None  # seconds between fetches; None for Limnoria's default


class LimnoriaBot(Struct, frozen=True):
    networks: list[Network]
    announcements: list[Announcement]
    unannounced: list[FeedRef]  # with the feed's name as the title
    notes: list[str]  # what could not be carried


class _Registry:
    """Settings by their key's parts, less "supybot". Keys are blind to case."""

    def __init__(self, text: str) -> None:
        self.values: dict[tuple[str, ...], str] = {}
        self.notes: list[str] = []
        for line_number, line in _logical_lines(text):
            if found := _SETTING.fullmatch(line):
                key = tuple(_unescape(part).lower() for part in _KEY_PART.findall(found[1]))
                self.values[key] = _unquote(_unescape(found[2] or found[3] or "").strip(" \t"))
            else:
                self.notes.append(f"line {line_number} is not a setting")

    def get(self, *key: str) -> str:
        return self.values.get(tuple(map(str.lower, key)), "")

    def words(self, *key: str) -> list[str]:
        return list(dict.fromkeys(self.get(*key).split()))

    def specific(self, network: str, channel: str, *key: str) -> str:
        """An RSS setting for one channel, from the narrowest scope that sets it."""
        for scope in ((f":{network}", channel), (f":{network}",), (channel,), ()):
            if (path := tuple(map(str.lower, (*_RSS, *key, *scope)))) in self.values:
                return self.values[path]
        return ""


def is_limnoria(data: bytes) -> bool:
    return bool(_SIGN.search(data.replace(b"\0", b"")))


def read_limnoria(data: bytes) -> LimnoriaBot:
    registry = _Registry(list_text(data))
    if not registry.values:
        raise FeedhostError("formats.no_limnoria_settings")
    networks = [_network(registry, name) for name in registry.words("networks")]
    feeds = _feeds(registry)
    announcements: list[Announcement] = []
    looked_up = 0
    for network in networks:
        for channel in network.channels:
            names = _announced(registry, network.name, channel.name)
            if (looked_up := looked_up + len(names)) > MAX_ANNOUNCEMENTS:
                raise FeedhostError("formats.too_many_announcements", limit=MAX_ANNOUNCEMENTS)
            announcements += _announcements(registry, feeds, network.name, channel.name, names)
    announced = {each.url for each in announcements}
    unannounced = [
        FeedRef(url, _name(name)) for name, url in feeds.values() if url not in announced
    ]
    notes = [*registry.notes, *_losses(registry, networks)]
    return LimnoriaBot(networks, announcements, unannounced, [*dict.fromkeys(map(one_line, notes))])


def _network(registry: _Registry, name: str) -> Network:
    key = ("networks", name)
    servers, url = registry.words(*key, "servers"), None
    if server := _SERVER.fullmatch(servers[0]) if servers else None:
        host = f"[{server[1].strip('[]')}]" if ":" in server[1] else server[1]
        scheme = "ircs" if _is_on(registry.get(*key, "ssl") or "True") else "irc"
        url = f"{scheme}://{host}:{server[2] or 6667}"
    else:
        registry.notes.append(f"network {name} names no server")
    if len(servers) > 1:
        registry.notes.append(f"network {name}: only the first of its servers is carried")
    registry.notes += [
        f"network {name}: its {what} is not carried"
        for setting, what in _LOGINS.items()
        if registry.get(*key, *setting)
    ]
    keys = (*key, "channels", "key")
    channels = (
        Channel(each, registry.get(*keys, each) or registry.get(*keys, f":{name}", each) or None)
        for each in registry.words(*key, "channels")
    )
    return Network(
        name, url, registry.get(*key, "nick") or registry.get("nick") or None, (*channels,)
    )


def _feeds(registry: _Registry) -> dict[str, tuple[str, str]]:
    """Each registered feed's name and address, by the form in which Limnoria compares names."""
    feeds = {}
    for name in registry.words(*_RSS, "feeds"):
        if url := web_address(registry.get(*_RSS, "feeds", name) or name):
            feeds[_canonical(name)] = (name, url)
        else:
            registry.notes.append(f"feed {_name(name) or '(unnamed)'} has no http or https address")
    return feeds


def _announced(registry: _Registry, network: str, channel: str) -> list[str]:
    """Limnoria joins a channel's list on this network with its list on every network."""
    narrow, wide = (registry.specific(each, channel, "announce") for each in (network, ""))
    return list(dict.fromkeys(narrow.split() + wide.split()))


def _announcements(
    registry: _Registry,
    feeds: dict[str, tuple[str, str]],
    network: str,
    channel: str,
    names: list[str],
) -> list[Announcement]:
    def setting(*key: str) -> str:
        return registry.specific(network, channel, *key)

    if not names:
        return []
    whitelist, blacklist = (tuple(setting(f"keyword{x}list").split()) for x in ("White", "Black"))
    usual_wait = number(registry.get(*_RSS, "waitPeriod"))
    by_url: dict[str, Announcement] = {}
    for announced in names:
        name, url = feeds.get(_canonical(announced), (announced, ""))
        if not (url := url or ("://" in name and web_address(name)) or ""):
            what = _name(name) or "an address"
            registry.notes.append(f"{network}/{channel} announces {what}, which is not a feed")
            continue
        template = setting("feeds", name, "announceFormat") or setting("announceFormat")
        wait = number(registry.get(*_RSS, "feeds", name, "waitPeriod"))
        announcement = Announcement(
            network,
            channel,
            _name(name),
            url,
            template if template not in ("", _DEFAULT_TEMPLATE) else None,
            whitelist,
            blacklist,
            _is_on(setting("notice")),
            wait or (usual_wait if usual_wait != _DEFAULT_WAIT else None),
        )
        by_url.setdefault(url, announcement)
    return list(by_url.values())


def _losses(registry: _Registry, networks: list[Network]) -> Iterator[str]:
    joined = {
        scope
        for network in networks
        for channel in network.channels
        for scope in ((channel.name.lower(),), (f":{network.name.lower()}", channel.name.lower()))
    }
    for key, value in registry.values.items():
        if key[:3] == (*_RSS, "announce") and value and key[3:] and key[-1][:1] != ":":
            if key[3:] not in joined:
                room = "/".join(key[3:]).lstrip(":")
                yield f"{room} has feeds to announce, but the bot does not join it"
        elif key[:2] == _RSS and key[2:]:
            for setting, default in _NOT_CARRIED.items():
                if key[2] == setting.lower() and value not in ("", default):
                    yield f"the setting {setting} is not carried"
        elif key[:4] == ("plugins", "services", "nickserv", "password") and value:
            yield "the NickServ password is not carried; set it in feedhost.toml"


def _logical_lines(text: str) -> Iterator[tuple[int, str]]:
    """Settings with their line numbers. An odd backslash at the end continues a line."""
    held: list[str] = []
    for line_number, line in enumerate(text.split("\n"), 1):
        if not (line := line.strip(" \t")) or line.startswith("#"):
            continue
        if (len(line) - len(line.rstrip("\\"))) % 2:
            held.append(line[:-1].rstrip())
        else:
            yield line_number - len(held), " ".join([*held, line])
            held.clear()


def _unescape(text: str) -> str:
    def character(found: re.Match[str]) -> str:
        if found[4]:
            return _LETTERS.get(found[4], found[4] if found[4] in "\\.:'\"" else found[0])
        code = int(found[1] or found[2] or found[3], 16)
        return "" if code == 0 or 0xD800 <= code <= 0xDFFF else chr(code)

    return _ESCAPE.sub(character, text)


def _unquote(value: str) -> str:
    """A value in quotes is a Python literal, with a second layer of escapes."""
    quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\""
    return _unescape(value[1:-1]) if quoted else value


def _canonical(name: str) -> str:
    return name if "://" in name else re.sub(r"[-_]", "", name.lower())


def _name(name: str) -> str | None:
    return None if "://" in name else name


def _is_on(value: str) -> bool:
    return value.lower() in ("true", "on", "enable", "enabled", "1")
