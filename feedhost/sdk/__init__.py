"""What a plugin imports. See docs/plugin-api.md."""

from feedhost.sdk.chat import Chat, ChatSettings, Line, Message, Network, Refused, Span
from feedhost.sdk.dates import read_date
from feedhost.sdk.plugin import Plugin
from feedhost.sdk.translating import gettext, ngettext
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
from feedhost.sdk.web import WebRequest, WebResponse

__all__ = [
    "Address",
    "Call",
    "Chat",
    "ChatSettings",
    "Delivery",
    "Document",
    "Enclosure",
    "Feed",
    "Item",
    "Line",
    "Message",
    "Network",
    "Page",
    "Picture",
    "Place",
    "Plugin",
    "PluginError",
    "Refused",
    "Response",
    "Rights",
    "Span",
    "WebRequest",
    "WebResponse",
    "gettext",
    "ngettext",
    "read_date",
]
