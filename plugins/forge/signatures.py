"""Whether the sender knows the hook's secret. Each check raises `Refusal` if not."""

import hmac
from base64 import b64decode, b64encode

from feedhost.sdk import WebRequest

from .bodies import Refusal, unwrapped


def check_github(request: WebRequest, secret: str) -> None:
    given = _header(request, "X-Hub-Signature-256")
    _compare([given], "sha256=" + _hmac(secret.encode(), request.body).hex(), "signature")


def check_gitea(request: WebRequest, secret: str) -> None:
    """Unlike GitHub, it signs the JSON and not the form around it."""
    given = request.headers.get("x-forgejo-signature") or _header(request, "X-Gitea-Signature")
    _compare([given], _hmac(secret.encode(), unwrapped(request.body)).hex(), "signature")


def check_gitlab(request: WebRequest, secret: str) -> None:
    """A signing token starts with `whsec_`, and signs as Standard Webhooks says."""
    headers = request.headers
    if not (secret.startswith("whsec_") and "webhook-signature" in headers):
        _compare([_header(request, "X-Gitlab-Token")], secret, "token")
        return
    try:
        key = b64decode(secret.removeprefix("whsec_"), validate=True)
    except ValueError:
        key = b""
    if not key:
        raise Refusal("the hook's secret in feedhost is not a whole signing token", 403)
    stamp = f"{headers.get('webhook-id')}.{headers.get('webhook-timestamp')}."
    signature = b64encode(_hmac(key, stamp.encode() + request.body)).decode()
    _compare(headers["webhook-signature"].split(), f"v1,{signature}", "signature")


def check_bearer(request: WebRequest, secret: str) -> None:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer":
        raise Refusal("send the hook's secret in a header: Authorization: Bearer SECRET", 401)
    _compare([token.strip()], secret, "token")


def _header(request: WebRequest, name: str) -> str:
    if not (value := request.headers.get(name.lower())):
        raise Refusal(f"there is no {name}: give the webhook its secret", 401)
    return value


def _hmac(key: bytes, message: bytes) -> bytes:
    return hmac.digest(key, message, "sha256")


def _compare(given: list[str], expected: str, what: str) -> None:
    if not any(hmac.compare_digest(each.encode(), expected.encode()) for each in given):
        raise Refusal(f"wrong {what}: the secret is not the one in [plugins.forge.hooks]", 403)
