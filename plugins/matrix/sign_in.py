"""Signs in once, and keeps the token and the device."""

import re
import secrets
from dataclasses import dataclass
from urllib.parse import unquote

from feedhost.sdk import ChatSettings, Plugin, PluginError, Refused

from .homeserver import Homeserver, Http, Json, Rejected, SignedOut, discover


@dataclass(frozen=True)
class Login:
    server: Homeserver
    user: str
    device: str
    secret: bytes  # encrypts this account's stored keys


def user_id(url: str) -> str:
    if not (parts := re.fullmatch(r"matrix://([^\s@:/]+)@([^\s@/?#]+)/?", url)):
        raise Refused('write the account @feedhost:example.org as "matrix://feedhost@example.org"')
    return f"@{unquote(parts[1])}:{parts[2]}"


def sign_in(plugin: Plugin, http: Http, settings: ChatSettings) -> Login:
    user = user_id(settings.url)
    if not (settings.password or settings.token):
        raise Refused("a Matrix account needs password, password_file or token_file")
    if not re.fullmatch(r"[!-~]*", settings.token or ""):
        raise Refused("an access token is one word: token_file must hold nothing else")
    key = f"{user}/login"
    # Stored before it is used, so that a crash while signing in leaves no second device.
    with plugin.state.edit(key, {"secret": secrets.token_hex(32), "device": _new_device()}) as kept:
        pass
    server = Homeserver(http, _address(http, settings, user, kept))
    server.token = settings.token or kept.get("token")
    try:
        answer = server.get("account", "whoami") if server.token else None
    except SignedOut as signed_out:
        if not settings.password:
            raise Refused(f"{signed_out}: give it a new one, or a password") from None
        if kept.pop("token", None) and not signed_out.soft:
            kept["device"] = _new_device()
            plugin.state.set(key, kept)
        answer = None
    if answer is None:
        answer = _log_in(server, user, settings.password or "", kept["device"])
        server.token = kept["token"] = answer["access_token"]
    plugin.state.set(key, kept | {"server": server.url})
    if answer["user_id"].lower() != user.lower():
        raise Refused(f"these credentials are for {answer['user_id']}, but the url names {user}")
    device = answer.get("device_id") or ""
    return Login(server, answer["user_id"], device, bytes.fromhex(kept["secret"]))


def _new_device() -> str:
    return secrets.token_hex(6).upper()


def _address(http: Http, settings: ChatSettings, user: str, kept: Json) -> str:
    if address := settings.server:
        if not re.match(r"https?://[^/@]+(/|$)", address := _with_scheme(address)):
            raise Refused('write server = "https://matrix.example.org"')
        return address
    try:
        return discover(http, user.partition(":")[2])
    except PluginError as error:
        if "server" in kept:  # the domain's web site may be down while its homeserver is up
            return str(kept["server"])
        raise PluginError(f"{error}; `server` can give the homeserver's address") from None


def _with_scheme(address: str) -> str:
    return address if "://" in address else f"https://{address}"


def _log_in(server: Homeserver, user: str, password: str, device: str) -> Json:
    server.token = None
    request = {
        "type": "m.login.password",
        "identifier": {"type": "m.id.user", "user": user},
        "password": password,
        "device_id": device,
        "initial_device_display_name": "feedhost",
    }
    try:
        return dict(server.post("login", body=request))
    except Rejected as error:
        hint = "" if error.status == 403 else "; if the server takes no passwords, use token_file"
        raise Refused(f"{error}{hint}") from None
