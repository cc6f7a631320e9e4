"""WebSub: a hub sends a feed's new entries as they appear. See docs/websub.md."""

CALLBACK_PATH = "websub"  # under web.url, and followed by a subscription's token
