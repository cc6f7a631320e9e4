"""Plain links to other sites' share forms. Nothing is loaded from them until one is clicked."""

from html import escape
from string import Template
from urllib.parse import quote

from feedhost.sdk import Item, Plugin

plugin = Plugin()

SITES = {
    "Mail": "mailto:?subject=$title&body=$link",
    "Mastodon": "https://share.joinmastodon.org/#text=$title%20$link",
    "Bluesky": "https://bsky.app/intent/compose?text=$title%20$link",
    "Reddit": "https://www.reddit.com/submit?url=$link&title=$title",
    "Hacker News": "https://news.ycombinator.com/submitlink?u=$link&t=$title",
    "LinkedIn": "https://www.linkedin.com/sharing/share-offsite/?url=$link",
    "Telegram": "https://t.me/share/url?url=$link&text=$title",
    "WhatsApp": "https://wa.me/?text=$title%20$link",
}


@plugin.widget("below")
def links(item: Item) -> str | None:
    if not item.link:
        return None
    values = {"link": quote(item.link, safe=""), "title": quote(item.title or "", safe="")}
    anchors = [
        f'<a href="{escape(Template(address).safe_substitute(values))}">{escape(name)}</a>'
        for name, address in _sites().items()
    ]
    return f"<p>Share: {' · '.join(anchors)}</p>" if anchors else None


def _sites() -> dict[str, str]:
    known = {name.lower(): name for name in SITES}
    wanted, own = plugin.settings["sites"], plugin.settings["links"]
    if unknown := [name for name in wanted if name.lower() not in known]:
        plugin.tell_owners(f"it knows no site called {unknown[0]}, only {', '.join(SITES)}")
    names = [known[name.lower()] for name in wanted if name not in unknown]
    return {**{name: SITES[name] for name in names}, **own}
