"""WebSub: a hub sends a feed's new entries as they appear. See docs/websub.md."""
