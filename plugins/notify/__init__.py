"""Destinations that Apprise reaches. The outbox keeps each item until one is confirmed."""

import logging
import os
import re
import ssl
import time
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from math import ceil
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any
from urllib.parse import unquote

import certifi
from apprise import Apprise, NotifyBase, NotifyFormat

from feedhost.sdk import Delivery, Plugin, PluginError

from . import sessions

plugin = Plugin()

PATIENCE = 50  # seconds, which is less than the host gives a delivery
SHORTEST_TURN = 15  # seconds of that, with less of which a delivery is not begun
LONGEST_SLEEP = 10  # seconds; Synapse asks for up to five between messages
LONGEST_WAIT = 86400
SHORTEST_SECRET = 4
CAUSE_LENGTH = 200
USUAL_ROOTS = ssl.get_default_verify_paths().cafile or certifi.where()

# What would call a whole room, or anyone by id. In a link, it is part of the link.
_MENTION = re.compile(r"(?<!/)@(?=everyone|here|room|channel|all\b)|<(?=[@!#])", re.I)
_SIGNED_OUT = re.compile(r"\berror=401\b")
_URL_PART = re.compile(r"[^:/@?&=#,]+")

# Its own lines may quote the address. The cause of a failure is reported below, without that.
logging.getLogger("apprise").propagate = False


@dataclass(frozen=True)
class Refusal:
    cause: str
    wait: float | None = None  # seconds, if the service named them


@plugin.destination(chosen="destinations")
def send(delivery: Delivery) -> None:
    name, deadline = delivery.name, time.monotonic() + PATIENCE
    url = plugin.choice("destinations", name)
    if not isinstance(url, str) or not (key := sessions.account_of(url := url.strip())):
        raise PluginError(f"{name}, under [plugins.notify.destinations], must be one Apprise URL")
    proxy = _connect_as_the_host_does()
    # Destinations on one account take turns, even across a swap. A refusal is raised only after
    # the edit, so that a login which came before it is saved.
    account: dict[str, Any]
    with plugin.state.edit(f"account {key}", {}) as account:
        if (wait := account.get("not_before", 0) - time.time()) > 0:
            refusal: Refusal | None = _told_to_wait(wait)
        elif deadline - time.monotonic() < SHORTEST_TURN:
            refusal = Refusal("other destinations on its account are ahead of it")
        else:
            with sessions.resumed(url, account) as service:
                refusal = _send(service, delivery, deadline)
            if refusal and refusal.wait:
                account["not_before"] = time.time() + refusal.wait
    if refusal:
        cause = _hidden(url, _hidden(proxy, refusal.cause))[:CAUSE_LENGTH]
        raise PluginError(f"{name} did not take it: {cause}", retry_after=refusal.wait)


def _send(service: NotifyBase, delivery: Delivery, deadline: float) -> Refusal | None:
    if service.service_name == "E-Mail":
        title, body = delivery.item.title or delivery.text, delivery.text
    else:
        title, body = "", _MENTION.sub("\\g<0>\u200b", delivery.text)
    if service.service_name == "Matrix":
        sessions.prepare_matrix(service, delivery)
    waits = _refuse_long_waits(service, deadline)
    with Apprise(service, asset=service.asset).notify(
        body,
        title,
        body_format=NotifyFormat.TEXT,
        timeout=deadline - time.monotonic(),
        log_level=logging.WARNING,
    ) as result:
        if result:
            return None
        causes = [entry.message for entry in result.logs()]
    if any(map(_SIGNED_OUT.search, causes)):
        service.store.clear()  # Apprise would go on using a token that was revoked
    if waits:
        return _told_to_wait(max(waits))
    return Refusal(next(iter(causes), "it did not answer in time"))


def _refuse_long_waits(service: Any, deadline: float) -> list[float]:
    """Apprise sleeps as long as a service asks, and then sends, even if we have long given up.

    The outbox should do that waiting. The list that is returned gains each wait that is refused.
    """
    throttle, waits = service.throttle, []

    def briefly(last_io: datetime | None = None, wait: float | None = None) -> None:
        if (wait or 0) > min(LONGEST_SLEEP, deadline - time.monotonic()):
            if wait:
                waits.append(min(wait, LONGEST_WAIT))
            raise RuntimeError("no time to wait")  # not an OSError, which Apprise would pass over
        throttle(last_io, wait)

    service.throttle = briefly
    return waits


def _told_to_wait(seconds: float) -> Refusal:
    return Refusal(f"it has asked us to wait {ceil(seconds)} s", seconds)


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
