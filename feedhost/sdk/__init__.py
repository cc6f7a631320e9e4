"""What a plugin imports. See docs/plugin-api.md."""

from feedhost.sdk.dates import read_date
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
    Picture,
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
    "Picture",
    "Place",
    "Plugin",
    "PluginError",
    "Response",
    "Rights",
    "read_date",
]
