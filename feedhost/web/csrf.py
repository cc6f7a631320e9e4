"""The token by which a form shows that it came from one of this browser's pages."""

import hashlib
import hmac
import secrets

_BYTES = 16


def new_token(cookie: str) -> str:
    """Different each time, so that the sizes of compressed pages cannot give it away (BREACH)."""
    return _salted(secrets.token_hex(_BYTES), cookie)


def is_valid(token: str, cookie: str) -> bool:
    expected = _salted(token[: 2 * _BYTES], cookie)
    return bool(cookie) and hmac.compare_digest(token.encode(), expected.encode())


def _salted(salt: str, cookie: str) -> str:
    signed = hmac.new(cookie.encode(), f"csrf {salt}".encode(), hashlib.sha256)
    return salt + signed.hexdigest()[: 2 * _BYTES]
