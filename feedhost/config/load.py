"""Reads feedhost.toml, and names the key behind any mistake."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from difflib import get_close_matches
from ipaddress import ip_network
from pathlib import Path
from typing import Any, Literal, Protocol, get_args, get_origin
from urllib.parse import urlsplit

import msgspec
from msgspec.structs import replace

from feedhost.config.duration import DAY, Duration
from feedhost.config.home import Home
from feedhost.config.listen import parse_listen
from feedhost.config.settings import (
    DISCOVERY_PATH,
    ChatSettings,
    Config,
    OidcSettings,
    Section,
    is_secure_url,
)
from feedhost.config.template import parse_template
from feedhost.problems import FeedhostError, Problem

MAX_CONFIG_BYTES = 1_000_000
_OTHER_WORDS = {"channel": "rooms", "channels": "rooms", "admins": "owners", "jid": "url"}


class ChatKind(Protocol):
    """What loading needs of a kind of network. `chat.kinds.KINDS` has them by URL scheme."""

    def fold(self, name: str) -> str: ...

    def mistakes(self, settings: ChatSettings) -> Iterator[tuple[str, Problem]]: ...


def load_config(home: Home, kinds: Mapping[str, ChatKind]) -> Config:
    """The home's settings, or the defaults where it has no config file."""
    try:
        if not home.config.exists():
            return Config()
        if home.config.stat().st_size > MAX_CONFIG_BYTES:
            raise FeedhostError("config.too_large", limit=MAX_CONFIG_BYTES)
        table = tomllib.loads(home.config.read_text("utf-8-sig"))
        return _checked(_section(table, Config, ""), home.path, kinds)
    except UnicodeDecodeError:
        raise FeedhostError("config.not_utf8", path=home.config) from None
    except tomllib.TOMLDecodeError as error:
        raise FeedhostError("config.not_toml", path=home.config, reason=error) from None
    except (FeedhostError, OSError) as error:
        raise FeedhostError("config.in_file", path=home.config, cause=_problem(error)) from None


def check_interval(interval: float) -> None:
    if not 1 <= interval <= 7 * DAY:
        raise FeedhostError("config.interval_out_of_range")


def _problem(mistake: Exception | Problem | str) -> Problem:
    if isinstance(mistake, FeedhostError):
        return mistake.problem
    return mistake if isinstance(mistake, Problem) else Problem.quoting(str(mistake))


def _at(key: str, mistake: Exception | Problem | str) -> FeedhostError:
    return FeedhostError("config.at_key", key=key, cause=_problem(mistake))


def _expected(choices: list[str]) -> FeedhostError:
    *others, last = choices
    listed = Problem.quoting(last)
    for choice in reversed(others):
        listed = Problem("config.either", {"choice": choice}, listed)
    return FeedhostError("config.expected", cause=listed)


@contextmanager
def _key(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _at(
            name, FeedhostError("config.unreadable", path=error.filename, reason=error.strerror)
        ) from None
    except (FeedhostError, ValueError, msgspec.ValidationError) as error:
        raise _at(name, error) from None


def _section(table: object, kind: Any, path: str) -> Any:
    if not isinstance(table, dict):
        raise _at(path[:-1], FeedhostError("config.expected_section", example=_example(kind, path)))
    fields = {field.name: field for field in msgspec.structs.fields(kind)}
    for key in table:
        if key not in fields:
            raise _unknown(key, list(fields), path)
    for key, field in fields.items():
        if field.required and key not in table:
            raise FeedhostError("config.missing_key", key=path + key)
    return kind(**{key: _value(table[key], fields[key].type, path + key) for key in table})


def _example(kind: Any, path: str) -> str:
    return "chat.libera" if kind is ChatSettings else path[:-1]


def _unknown(key: str, siblings: list[str], path: str) -> FeedhostError:
    """Suggests the sibling that is nearest in spelling, or the section where the key belongs."""
    nearest = path + get_close_matches(key.lower(), siblings, cutoff=0)[0]
    if _OTHER_WORDS.get(key) in siblings:
        nearest = path + _OTHER_WORDS[key]
    elif not get_close_matches(key.lower(), siblings, cutoff=0.75):
        if key in Config.__struct_fields__:
            return FeedhostError("config.key_belongs_at_top", key=path + key, name=key)
        sections = {field.name: field.type for field in msgspec.structs.fields(Config)}
        for name, section in (sections | {"chat": ChatSettings, "web.oidc": OidcSettings}).items():
            if key in getattr(section, "__struct_fields__", ()):
                nearest = f"{_example(section, name + '.')}.{key}"
                break
    return FeedhostError("config.unknown_key", key=path + key, nearest=nearest)


def _value(value: object, kind: Any, path: str) -> object:
    if kind in Section.__subclasses__():
        return _section(value, kind, f"{path}.")
    if OidcSettings in get_args(kind):
        return _section(value, OidcSettings, f"{path}.")
    if ChatSettings in get_args(kind):
        if not isinstance(value, dict):
            raise _at(path, FeedhostError("config.expected_section", example="chat.libera"))
        return {name: _value(each, ChatSettings, f"{path}.{name}") for name, each in value.items()}
    if get_origin(kind) is tuple and isinstance(value, str):
        raise _at(path, FeedhostError("config.expected_list", value=value))
    if kind in (str, str | None) and not isinstance(value, str):
        raise _at(path, FeedhostError("config.expected_text"))
    if get_origin(kind) is Literal and value not in get_args(kind):
        raise _at(path, _expected([f'"{each}"' for each in get_args(kind)]))
    with _key(path):
        return msgspec.convert(value, kind, dec_hook=lambda _, text: Duration.parse(str(text)))


def _checked(config: Config, home: Path, kinds: Mapping[str, ChatKind]) -> Config:
    for name, interval in {
        "fetch.interval": config.fetch.interval,
        "fetch.min_interval": config.fetch.min_interval,
        "updates.interval": config.updates.interval,
    }.items():
        with _key(name):
            check_interval(interval)
    with _key("fetch.allow_private"):
        for network in config.fetch.allow_private:
            ip_network(network, strict=False)
    with _key("announce.template"):
        parse_template(config.announce.template)
    with _key("web.listen"):
        parse_listen(config.web.listen)
    for name, url, schemes in (
        ("fetch.proxy", config.fetch.proxy, ("http",)),
        ("web.url", config.web.url, ("https", "http")),
        ("updates.url", config.updates.url, ("https", "http")),
    ):
        if url:
            with _key(name):
                _check_url(url, schemes)
    if config.database and not config.database.startswith(("postgresql://", "postgres://")):
        raise _at("database", FeedhostError("config.expected_postgres_url"))
    return replace(
        config,
        ca_file=_readable("ca_file", config.ca_file, home),
        web=replace(config.web, oidc=config.web.oidc and _checked_oidc(config.web.oidc, home)),
        updates=replace(config.updates, root=str(home / config.updates.root)),
        chat={name: checked_chat(name, chat, home, kinds) for name, chat in config.chat.items()},
    )


def _checked_oidc(oidc: OidcSettings, home: Path) -> OidcSettings:
    issuer = oidc.issuer.strip().removesuffix(DISCOVERY_PATH).rstrip("/")
    if not is_secure_url(issuer) or re.search(r"[?#]|^[^/]*//[^/]*@", issuer):
        raise _at("web.oidc.issuer", FeedhostError("sign_on.insecure_issuer"))
    secret = _secret(oidc.client_secret, oidc.client_secret_file, "web.oidc.client_secret", home)
    oidc = replace(oidc, issuer=issuer, client_secret=secret and secret.strip())
    for key in ("client_id", "client_secret", "name", "signup_group", "signup_claim"):
        if getattr(oidc, key) == "":
            is_file = key == "client_secret" and oidc.client_secret_file
            raise _at(f"web.oidc.{key}{'_file' if is_file else ''}", FeedhostError("sign_on.empty"))
    if oidc.signup_claim != "groups" and not oidc.reads_groups:
        raise _at("web.oidc.signup_claim", FeedhostError("sign_on.claim_without_group"))
    if any(scope.split() != [scope] for scope in oidc.scopes):
        raise _at("web.oidc.scopes", FeedhostError("sign_on.bad_scope"))
    return oidc


def checked_chat(
    name: str, chat: ChatSettings, home: Path, kinds: Mapping[str, ChatKind]
) -> ChatSettings:
    path = f"chat.{name}"
    if not re.fullmatch(r"[a-z0-9][a-z0-9._-]*", name) or name == "console":
        raise _at(path, FeedhostError("config.bad_network_name"))
    with _key(f"{path}.url"):
        _check_url(chat.url, _chat_schemes(chat.url, kinds))
        address = urlsplit(chat.url)
        if address.password:
            raise FeedhostError("config.password_in_url")
    if not chat.nick.isprintable():
        raise _at(f"{path}.nick", FeedhostError("config.bad_nick", nick=chat.nick))
    if chat.prefix.split() != [chat.prefix]:
        raise _at(f"{path}.prefix", FeedhostError("config.bad_prefix"))
    password = _secret(chat.password, chat.password_file, f"{path}.password", home)
    token = _secret(chat.token, chat.token_file, f"{path}.token", home)
    chat = replace(chat, password=password, token=token)
    if not (kind := kinds.get(address.scheme)):
        return chat  # its plugin's declarations are in the database, and are checked later
    for key, problem in kind.mistakes(chat):
        raise _at(f"{path}.{key}", problem)
    rooms = (room.partition(" ") for room in chat.rooms)
    return replace(
        chat,
        rooms=tuple(kind.fold(room) + space + key for room, space, key in rooms),
        certificate=_readable(f"{path}.certificate", chat.certificate, home),
    )


def _secret(written: str | None, file: str | None, key: str, home: Path) -> str | None:
    if not file:
        return written
    with _key(f"{key}_file"):
        if written:
            raise FeedhostError("config.two_secrets", key=key.rpartition(".")[2])
        return (home / Path(file).expanduser()).read_text("utf-8-sig").strip("\r\n")


def _chat_schemes(url: str, kinds: Mapping[str, ChatKind]) -> tuple[str, ...]:
    """Any scheme may be a plugin's, unless it is the web's or a slip for one of ours."""
    scheme = url.strip().lower().partition("://")[0]
    is_slip = get_close_matches(scheme, [*kinds, "http", "jabber"], cutoff=0.75)
    return (scheme,) if "://" in url and not is_slip else tuple(kinds)


def _check_url(url: str, schemes: tuple[str, ...]) -> None:
    with suppress(ValueError):  # its message may quote a password
        parts = urlsplit(url)
        if parts.scheme in schemes and parts.hostname and parts.port != 0:
            return
    raise _expected([f"{each}://HOST[:PORT]" for each in schemes])


def _readable(key: str, name: str | None, home: Path) -> str | None:
    if not name:
        return None
    path = home / Path(name).expanduser()
    with _key(key):
        if b"-----BEGIN CERTIFICATE-----" not in path.read_bytes():
            raise FeedhostError("config.no_certificate", path=path)
    return str(path)
