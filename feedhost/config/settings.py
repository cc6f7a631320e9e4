"""Every setting, with its default. Once loaded, paths are absolute and secrets are read."""

import re
from contextlib import suppress
from ipaddress import ip_address
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from msgspec import Meta, Struct
from msgspec.structs import replace

from feedhost.config.duration import HOUR, MINUTE, Duration
from feedhost.problems import FeedhostError

Count = Annotated[int, Meta(ge=0)]
Positive = Annotated[int, Meta(ge=1)]
Signup = Literal["off", "operators", "anyone"]


class Section(Struct, frozen=True, kw_only=True):
    pass


class FetchSettings(Section, frozen=True):
    interval: Duration = Duration(15 * MINUTE)
    min_interval: Duration = Duration(5 * MINUTE)  # the floor for `set NAME interval` in chat
    allow_private: tuple[str, ...] = ()
    allow_plugin_feeds: tuple[str, ...] = ()  # those that others than the operator may follow
    per_host: Positive = 4
    proxy: str | None = None

    def __post_init__(self) -> None:
        for each in self.allow_plugin_feeds:
            if not re.fullmatch(r"(?ai)(?:plugin:)?[\w-]+/(?:\*|[\w.-]+)", each):
                raise FeedhostError("polling.bad_allowed_feed", value=each)

    def allows_plugin_feed(self, url: str) -> bool:
        allowed = {each.lower().removeprefix("plugin:") for each in self.allow_plugin_feeds}
        plugin, _, feed = url.removeprefix("plugin:").partition("/")
        return not allowed.isdisjoint({f"{plugin}/{feed}", f"{plugin}/*"})


class AnnounceSettings(Section, frozen=True):
    template: str = "[$feed_title] $title $link"
    burst: Count = 5
    max_subscriptions: Positive = 200  # for each room
    max_watches: Positive = 50


# The keys of [chat.NAME] that name a secret file, which backups carry and plugins may not read.
CHAT_FILE_KEYS = ("password_file", "token_file", "certificate")


class ChatSettings(Section, frozen=True):
    url: str
    nick: str = "feedhost"
    prefix: str = "!"
    rooms: tuple[str, ...] = ()  # each "NAME" or "NAME KEY"; once loaded, in its stored spelling
    owners: tuple[str, ...] = ()
    rate: Annotated[float, Meta(gt=0)] = 0.5
    account: str | None = None  # IRC: the services account, if it is not the nick
    password: str | None = None
    password_file: str | None = None
    token: str | None = None  # a plugin's network: in place of a password
    token_file: str | None = None
    server_password: str | None = None  # IRC
    certificate: str | None = None  # IRC: a PEM file with its key, for SASL EXTERNAL
    server: str | None = None  # XMPP: "HOST:PORT" in place of the SRV lookup. Matrix: a URL
    direct_tls: bool = False  # XMPP: `server` speaks TLS from the first byte
    trusted_services: tuple[str, ...] = ()  # XMPP: believed about occupants' real addresses

    def same_connection(self, other: "ChatSettings") -> bool:
        """Whether one connection serves both: rooms and the prefix can change while it is up."""
        return replace(other, rooms=self.rooms, prefix=self.prefix) == self


DISCOVERY_PATH = "/.well-known/openid-configuration"


def is_secure_url(url: str) -> bool:
    """Whether it is https, or stays on this machine."""
    with suppress(ValueError):
        parts = urlsplit(url)
        if re.fullmatch(r"(?i)https?://[!-~]+", url) and (host := parts.hostname):
            is_local = host == "localhost" or host.endswith(".localhost")
            return parts.scheme == "https" or is_local or ip_address(host).is_loopback
    return False


class OidcSettings(Section, frozen=True):
    issuer: str  # once loaded, without a final slash
    client_id: str
    client_secret: str | None = None  # a public client has none
    client_secret_file: str | None = None
    name: str | None = None  # on the login page
    signup_group: str | None = None  # whose members get an account; "*" is everyone
    signup_claim: str = "groups"  # where that group is looked for
    scopes: tuple[str, ...] = ()  # in place of those that we would choose

    @property
    def shown_name(self) -> str:
        return self.name or urlsplit(self.issuer).hostname or self.issuer

    @property
    def reads_groups(self) -> bool:
        return self.signup_group not in (None, "*")


class WebSettings(Section, frozen=True):
    listen: str = "127.0.0.1:8470"
    url: str | None = None
    signup: Signup = "operators"  # who may make an account with `login` in chat
    metrics_token: str | None = None
    media_proxy: bool = True  # pictures, sound and film come through us, not from their publishers
    websub: bool = True  # with `url`: feeds that name a hub are subscribed to there
    oidc: OidcSettings | None = None


class UpdateSettings(Section, frozen=True):
    url: str | None = None
    root: str = "root.json"
    interval: Duration = Duration(HOUR)


class Config(Section, frozen=True):
    database: str | None = None
    ca_file: str | None = None
    retention: Duration | None = None
    log_format: Literal["text", "json"] = "text"
    fetch: FetchSettings = FetchSettings()
    announce: AnnounceSettings = AnnounceSettings()
    chat: dict[str, ChatSettings] = {}
    web: WebSettings = WebSettings()
    updates: UpdateSettings = UpdateSettings()
    plugins: dict[str, dict[str, Any]] = {}

    def rooms(self) -> dict[str, str | None]:
        """Each configured room as NETWORK/NAME, with its key."""
        return {
            f"{network}/{name}": key.strip() or None
            for network, chat in self.chat.items()
            for name, _, key in (room.partition(" ") for room in chat.rooms)
        }
