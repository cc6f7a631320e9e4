"""What a plugin's own settings mean to the host: servers that it may reach, and secrets."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any
from urllib.parse import quote_plus

from feedhost.net.tokens import HIDDEN
from feedhost.net.urls import redact, same_origin
from feedhost.sdk.settings import Declared, is_secret

_SECRET_KEY = re.compile(
    r"(?:pass(?:word|phrase)?|token|secret|key|auth(?:orization)?|credential)s?(?![a-z])", re.I
)
_URL = re.compile(r"[a-z][a-z0-9+.-]*://[^\s'\"<>]+", re.I)
_SHORTEST_SECRET = 4


def names_server(settings: dict[str, Any], url: str) -> bool:
    """Whether the operator wrote an address on this URL's server."""
    return any(same_origin(text, url) for _, text in _strings(settings))


def secrets_in(declared: Declared, settings: Mapping[str, Any]) -> frozenset[str]:
    """The values that are declared secret. In a table, a very short one is no password."""
    return frozenset(
        spelling
        for key, value in settings.items()
        if is_secret(declared, key)
        for path, text in _strings(value, key)
        if path and len(text) >= (1 if text is value else _SHORTEST_SECRET)
        for spelling in (text, repr(text)[1:-1], quote_plus(text), *text.splitlines())
    )


def without_secrets(settings: dict[str, Any], text: str, secrets: Collection[str] = ()) -> str:
    """Hide `secrets`, and whatever in the settings looks like one."""
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        text = text.replace(secret, HIDDEN)
    for key, value in _strings(settings):
        if _URL.fullmatch(value):
            # In addresses such as Apprise's, any part may be the token.
            if not value.lower().startswith(("http:", "https:", "gemini:")):
                text = text.replace(value, f"{value.partition(':')[0]}://{HIDDEN}")
            elif HIDDEN in (shown := redact(value)) or "@" in value:
                text = text.replace(value, shown)
        elif _SECRET_KEY.search(key) and len(value) >= _SHORTEST_SECRET:
            text = text.replace(value, HIDDEN)
    return text


def masked(value: Any, settings: dict[str, Any], secrets: Collection[str]) -> Any:
    """A value of a setting or of the state, as it may be shown."""
    if isinstance(value, dict):
        return {
            without_secrets(settings, name, secrets): HIDDEN
            if _SECRET_KEY.search(name) and isinstance(inner, str)
            else masked(inner, settings, secrets)
            for name, inner in value.items()
        }
    if isinstance(value, list):
        return [masked(inner, settings, secrets) for inner in value]
    return without_secrets(settings, value, secrets) if isinstance(value, str) else value


def _strings(value: object, key: str = "") -> Iterator[tuple[str, str]]:
    """Every string, tables' keys included, with the path of keys that leads to it."""
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, dict):
        for name, inner in value.items():
            yield "", name
            yield from _strings(inner, f"{key}.{name}")
    elif isinstance(value, list):
        for inner in value:
            yield from _strings(inner, key)
