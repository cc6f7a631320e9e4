"""Which hub a feed is subscribed to at, under what topic, and whether with a secret. Pure."""

import re

from msgspec.structs import replace

from feedhost.net.redaction import secrets_of
from feedhost.net.urls import host_of, redact
from feedhost.store.content.feeds import Feed

# A channel's feed names no hub. YouTube documents this one, with a topic that is not the feed.
_YOUTUBE_CHANNEL = re.compile(
    r"https?://(?:www\.)?youtube\.com/feeds/videos\.xml\?channel_id=(UC[\w-]{22})"
)
_YOUTUBE_HUB = "https://pubsubhubbub.appspot.com/"
_YOUTUBE_TOPIC = "https://www.youtube.com/xml/feeds/videos.xml?channel_id="
_PLAIN_HTTP = re.compile(r"^http://(?=[^/:]+(?:/|$))")  # on the usual port


def with_hub(feed: Feed, hub: str | None, topic: str | None) -> Feed:
    """`hub` and `topic` are those that the feed names."""
    if not hub and (channel := _YOUTUBE_CHANNEL.fullmatch(feed.url)):
        hub, topic = _YOUTUBE_HUB, _YOUTUBE_TOPIC + channel[1]
    if not (hub and hub.startswith("http") and host_of(hub)) or _may_hold_a_secret(feed):
        return replace(feed, hub=None, topic=None) if feed.hub else feed
    if not feed.url.startswith("http:"):  # most feeds still name their hub without TLS
        hub = _PLAIN_HTTP.sub("https://", hub)
    return replace(feed, hub=hub, topic=topic or feed.url)


def is_safe_for_secret(feed_url: str, hub: str) -> bool:
    """Whoever overhears the secret can forge items, which must be no easier than in a poll."""
    return hub.startswith("https:") or feed_url.startswith("http:")


def _may_hold_a_secret(feed: Feed) -> bool:
    return bool(feed.headers or redact(feed.url) != feed.url or secrets_of(feed.url))
