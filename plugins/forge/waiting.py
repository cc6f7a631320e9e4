"""Parts of an event, which wait a moment for the whole.

A forge sends a release's tag, and each of a review's comments, apart and in any order.
"""

import time

from feedhost.sdk import Item, Plugin

WAIT = 3.0  # seconds
REMEMBERED = 500  # releases and reviews, whose parts may come late or be delivered again
KEPT_TEXT = 2000  # characters of a part's HTML, since one key of the state holds them all
MOST_WAITING = 50


class WaitingList:
    """It is in the plugin's state, so it outlasts a crash or an update."""

    def __init__(self, plugin: Plugin) -> None:
        self._plugin = plugin

    def add(self, hook: str, whole: str, item: Item, private: bool) -> None:
        """Of several parts of one whole, the first is kept."""
        fields = {name: getattr(item, name) for name in ("id", "title", "link", "author", "tags")}
        fields["content"] = item.content and item.content[:KEPT_TEXT]
        part = {"hook": hook, "item": fields, "private": private, "since": time.time()}
        with self._plugin.state.edit("waiting", {}) as parts:
            parts.setdefault(f"{hook} {whole}", part)
            crowded = len(parts) >= MOST_WAITING
        if crowded:
            self.emit_due(wait=0)

    def cancel(self, hook: str, whole: str) -> None:
        """The whole has been stored, so its parts are not to be."""
        with self._plugin.state.edit("announced", []) as announced:
            announced[:] = [*announced, f"{hook} {whole}"][-REMEMBERED:]

    def emit_due(self, wait: float = WAIT) -> None:
        plugin = self._plugin
        if not plugin.state.get("waiting"):
            return
        with plugin.state.edit("waiting", {}) as parts:
            announced = plugin.state.get("announced", [])
            for key, part in list(parts.items()):
                if time.time() - part["since"] < wait:
                    continue
                hook = part["hook"]
                if key not in announced and hook in plugin.settings["hooks"]:
                    plugin.emit(hook, [Item(**part["item"])], title=hook, private=part["private"])
                del parts[key]
