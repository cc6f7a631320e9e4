"""What a plugin imports. See docs/plugin-api.md."""

from feedhost.sdk.plugin import Plugin
from feedhost.sdk.values import (
    Address,
    Call,
    Delivery,
    Document,
    Enclosure,
    Feed,
    Item,
    Page,
    Place,
    PluginError,
    Response,
    Rights,
)

__all__ = [
    "Address",
    "Call",
    "Delivery",
    "Document",
    "Enclosure",
    "Feed",
    "Item",
    "Page",
    "Place",
    "Plugin",
    "PluginError",
    "Response",
    "Rights",
]
