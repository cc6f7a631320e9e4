"""Carries a site's password from one form to the next, sealed so that the page does not hold it."""

import base64
import hashlib

from cryptography.fernet import Fernet, InvalidToken

from feedhost.web.context import RequestContext


def seal(context: RequestContext, url: str, headers: str) -> str:
    return _key(context).encrypt(f"{url}\n{headers}".encode()).decode()


def unseal(context: RequestContext, sealed: str) -> tuple[str, str]:
    """An address with its password, and headers; both empty unless this session sealed them."""
    try:
        url, _, headers = _key(context).decrypt(sealed.encode()).decode().partition("\n")
    except InvalidToken:
        return "", ""
    return url, headers


def _key(context: RequestContext) -> Fernet:
    # The session's token is in no page, and every daemon is sent it.
    key = hashlib.sha256(f"logins {context.token}".encode()).digest()
    return Fernet(base64.urlsafe_b64encode(key))
