"""Destinations that Apprise reaches. The outbox keeps each item until one is confirmed."""

import logging
import re
from urllib.parse import unquote

from apprise import Apprise, AppriseAsset, NotifyFormat

from feedhost.sdk import Delivery, Plugin, PluginError

plugin = Plugin()

PATIENCE = 50  # seconds, which is less than the host gives a delivery
SHORTEST_SECRET = 4
CAUSE_LENGTH = 200

# What would call a whole room, or anyone by id. In a link, it is part of the link.
_MENTION = re.compile(r"(?<!/)@(?=everyone|here|room|channel|all\b)|<(?=[@!#])", re.I)
_URL_PART = re.compile(r"[^:/@?&=#,]+")

# Its own lines may quote the address. The cause of a failure is reported below, without that.
logging.getLogger("apprise").propagate = False


@plugin.destination(chosen="destinations")
def send(delivery: Delivery) -> None:
    name = delivery.name
    url = plugin.choice("destinations", name)
    sender = Apprise(asset=AppriseAsset(app_id="feedhost", app_desc="feedhost", async_mode=False))
    if not isinstance(url, str) or not sender.add(url.strip()) or len(sender) != 1:
        raise PluginError(f"{name}, under [plugins.notify.destinations], must be one Apprise URL")
    if url.strip().lower().startswith("mailto"):
        title, body = delivery.item.title or delivery.text, delivery.text
    else:
        title, body = "", _MENTION.sub("\\g<0>\u200b", delivery.text)
    with sender.notify(
        body, title, body_format=NotifyFormat.TEXT, timeout=PATIENCE, log_level=logging.WARNING
    ) as result:
        if not result:
            cause = next((entry.message for entry in result.logs()), "it did not answer in time")
            raise PluginError(f"{name} did not take it: {_hidden(url, cause)[:CAUSE_LENGTH]}")


def _hidden(url: str, text: str) -> str:
    """Any part of an Apprise URL but its scheme may be a token."""
    parts = _URL_PART.findall(url.partition("://")[2])
    for part in sorted({*parts, *map(unquote, parts)}, key=len, reverse=True):
        if len(part) >= SHORTEST_SECRET:
            text = text.replace(part, "***")
    return text
