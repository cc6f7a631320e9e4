"""feedhost.toml: its settings, and how it is read."""

from feedhost.config.settings import (
    AnnounceSettings,
    ChatSettings,
    Config,
    FetchSettings,
    UpdateSettings,
    WebSettings,
)

__all__ = [
    "AnnounceSettings",
    "ChatSettings",
    "Config",
    "FetchSettings",
    "UpdateSettings",
    "WebSettings",
]
