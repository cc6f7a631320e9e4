"""Carries a service's sign-in from one delivery to the next, since services limit logins.

Apprise keeps sign-ins in a file. Between deliveries that file is in the plugin's state, where it
outlives the process and reaches every daemon on the database.
"""

from base64 import b64decode, b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from secrets import token_bytes
from tempfile import TemporaryDirectory
from typing import Any

from apprise import Apprise, AppriseAsset, NotifyBase

from feedhost.sdk import Delivery

LARGEST = 2**19  # bytes that fit in state; a sign-in takes a few hundred
# Apprise would remember that it has joined a Matrix room, that the room is not encrypted, and that
# all its members have the key. Any of these may have changed by the next item.
ROOM_FACTS = ("#", "!", "e2ee_room_enc_", "e2ee_key_shared_")


def service_of(url: str, folder: str | None = None) -> NotifyBase | None:
    """None unless this is exactly one Apprise URL. Nothing is sent yet."""
    asset = AppriseAsset(
        app_id="feedhost",
        app_desc="feedhost",
        async_mode=False,
        storage_path=folder,
        pgp_autogen=False,  # nobody could read mail for a key that was made up here
        pem_autogen=False,
    )
    services = Apprise(asset=asset)
    return services[0] if services.add(url) and len(services) == 1 else None


def account_of(url: str) -> str | None:
    """A name that holds no secret, and is the same for URLs that differ only in their targets."""
    service: Any = service_of(url)
    return None if service is None else service.url_id() or sha256(url.encode()).hexdigest()[:8]


@contextmanager
def resumed(url: str, account: dict[str, Any]) -> Iterator[NotifyBase]:
    """The service with the sign-in that `account` holds, which is updated afterwards."""
    with TemporaryDirectory(prefix="feedhost-notify-", ignore_cleanup_errors=True) as folder:
        service = service_of(url, folder)
        assert service is not None
        if not service.store.path:  # it has nothing to keep, or its URL says store=no
            yield service
            return
        file = Path(service.store.cache_file)
        if "session" in account:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(b64decode(account.pop("session")))
            service = service_of(url, folder)  # it reads the file only as it is made
            assert service is not None
        yield service
        service.store.flush()
        if file.exists() and len(session := file.read_bytes()) <= LARGEST:
            account["session"] = b64encode(session).decode()


def prepare_matrix(service: Any, delivery: Delivery) -> None:
    """Matrix drops a message whose transaction id it has seen from this device.

    So the id comes from the delivery, and a second try at it is not shown twice. Apprise's own
    counter would go back after a crash or a restore, and new items would be dropped.
    """
    # A note about no one item, such as a digest, may rightly be the same as an earlier one.
    identity = repr(delivery).encode() if delivery.item.number else token_bytes()
    service.transaction_id = int.from_bytes(sha256(identity).digest()[:12])
    if service.password and not service.user:
        service.access_token = service.password  # else Apprise does this, and picks a new id
    for key in [key for key in service.store.keys() if key.startswith(ROOM_FACTS)]:  # noqa: SIM118
        service.store.clear(key)
