"""Destinations that Apprise reaches. The outbox keeps each item until one is confirmed."""

import logging
import os
import re
import ssl
from functools import cache
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO
from urllib.parse import unquote

import certifi
from apprise import Apprise, AppriseAsset, NotifyFormat

from feedhost.sdk import Delivery, Plugin, PluginError

plugin = Plugin()

PATIENCE = 50  # seconds, which is less than the host gives a delivery
SHORTEST_SECRET = 4
CAUSE_LENGTH = 200
USUAL_ROOTS = ssl.get_default_verify_paths().cafile or certifi.where()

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
    proxy = _connect_as_the_host_does()
    if url.strip().lower().startswith("mailto"):
        title, body = delivery.item.title or delivery.text, delivery.text
    else:
        title, body = "", _MENTION.sub("\\g<0>\u200b", delivery.text)
    with sender.notify(
        body, title, body_format=NotifyFormat.TEXT, timeout=PATIENCE, log_level=logging.WARNING
    ) as result:
        if not result:
            cause = next((entry.message for entry in result.logs()), "it did not answer in time")
            cause = _hidden(url, _hidden(proxy, cause))
            raise PluginError(f"{name} did not take it: {cause[:CAUSE_LENGTH]}")


def _connect_as_the_host_does() -> str:
    """Apprise takes its proxy and its roots from the environment. Returns the proxy."""
    settings = plugin.connection_settings()
    proxy, ca_file = settings["proxy"] or "", settings["ca_file"]
    os.environ["http_proxy"] = os.environ["https_proxy"] = proxy
    roots = f"/dev/fd/{_roots(Path(ca_file).read_bytes()).fileno()}" if ca_file else USUAL_ROOTS
    os.environ["REQUESTS_CA_BUNDLE"] = os.environ["SSL_CERT_FILE"] = roots
    return proxy


@cache
def _roots(extra: bytes) -> IO[bytes]:
    """The usual roots and these, in a file that goes when the process does, however it ends."""
    file = TemporaryFile()  # noqa: SIM115
    file.write(Path(USUAL_ROOTS).read_bytes() + b"\n" + extra)
    file.flush()
    return file


def _hidden(url: str, text: str) -> str:
    """Any part of an Apprise URL but its scheme may be a token."""
    parts = _URL_PART.findall(url.partition("://")[2])
    for part in sorted({*parts, *map(unquote, parts)}, key=len, reverse=True):
        if len(part) >= SHORTEST_SECRET:
            text = text.replace(part, "***")
    return text
