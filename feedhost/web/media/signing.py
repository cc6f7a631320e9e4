"""The part of a media address that says what to fetch, and for whom.

It is encrypted as well as signed, since a private feed's files have its token in their addresses.
AES-SIV gives the same text for the same file each time, so browsers can keep what they fetched.
"""

import hmac
from base64 import urlsafe_b64decode, urlsafe_b64encode

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV
from msgspec import Struct, msgpack

Audience = int | str  # a user's id, or the name of a public mix


class MediaFile(Struct, frozen=True, array_like=True, omit_defaults=True):
    audience: Audience
    feed_id: int
    url: str
    app: int | None = None  # the id of the app token that it lasts as long as; it needs no cookie


class Signer:
    def __init__(self, key: bytes) -> None:
        self._cipher = AESSIV(hmac.digest(key, b"addresses", "sha256"))
        self._naming_key = hmac.digest(key, b"icons", "sha256")

    def sign(self, file: MediaFile) -> str:
        sealed = self._cipher.encrypt(msgpack.encode(file), None)
        return urlsafe_b64encode(sealed).decode().rstrip("=")

    def read(self, token: str) -> MediaFile | None:
        """None unless `sign` made it."""
        try:
            opened = self._cipher.decrypt(urlsafe_b64decode(f"{token}=="), None)
        except (InvalidTag, ValueError):
            return None
        return msgpack.decode(opened, type=MediaFile)

    def name(self, data: bytes) -> str:
        """Keyed, so that nobody can ask whether we have some site's icon, and so follow it."""
        return hmac.digest(self._naming_key, data, "sha256").hex()[:24]
