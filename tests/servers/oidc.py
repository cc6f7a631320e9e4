"""OpenID providers on loopback: npm's certified one, and a mock that gets things wrong."""

import json
import secrets
import subprocess
import time
from base64 import b64encode
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import KeySet, RSAKey

from tests.servers.process import ServerProcess, free_port, require

VERSION = "8.8.1"  # the last to run on Debian 12's Node
MODULES = Path(__file__).parents[2] / "build" / f"oidc-provider-{VERSION}"
SECRET = "the client's secret: 100% & long enough to sign with"


@contextmanager
def real_provider(folder, certificates, redirect_uri, people):
    """Yields its [web.oidc]. It gives names and groups only at userinfo, each for its scope."""
    if not (MODULES / "installed").exists():
        MODULES.mkdir(parents=True, exist_ok=True)
        options = ["--prefix", MODULES, "--ignore-scripts", "--no-audit", "--no-package-lock"]
        command = [require("npm"), "install", *options, f"oidc-provider@{VERSION}"]
        subprocess.run(command, check=True, capture_output=True)
        (MODULES / "installed").touch()
    port, script = free_port(), Path(__file__).with_name("configs") / "oidc-provider.mjs"
    client = {"client_id": "feedhost", "client_secret": SECRET}
    settings = {"modules": MODULES, "port": port, "keys": certificates, "people": people}
    settings["client"] = client | {"redirect_uris": [redirect_uri]}
    command = [require("node"), script, json.dumps(settings, default=str)]
    server = ServerProcess(command, port, folder / "oidc-provider.log")
    server.start()
    try:
        yield {"issuer": f"https://127.0.0.1:{port}", **client}
    finally:
        server.stop()


@cache
def signing_key(kid):
    return RSAKey.generate_key(2048, {"kid": kid})


def signed(claims, key):
    return jwt.encode({"alg": "RS256", "kid": key.kid}, claims, key)


def unsigned(claims):
    parts = (json.dumps(part).encode() for part in ({"alg": "none", "kid": "first"}, claims))
    return "".join(b64encode(part, b"-_").decode().rstrip("=") + "." for part in parts)


class MockProvider:
    """It checks nothing, and takes a code any number of times, so every refusal is feedhost's."""

    def __init__(self, web, issuer=None):
        self.web, self.issuer = web, issuer or web.url("/realm/")
        self.settings = {"issuer": self.issuer, "client_id": "feedhost", "client_secret": SECRET}
        self.reset()

    def reset(self):
        self.published, self.userinfo, self._grants = ["first"], {}, {}
        self.sign = lambda claims: signed(claims, signing_key("first"))
        self.discovery = {
            "issuer": self.issuer,
            "authorization_endpoint": f"{self.issuer}authorize",
            "token_endpoint": f"{self.issuer}token",
            "jwks_uri": f"{self.issuer}keys",
            "userinfo_endpoint": f"{self.issuer}userinfo",
            "id_token_signing_alg_values_supported": ["RS256", "HS256", "none"],
        }
        for path, answer in {
            ".well-known/openid-configuration": lambda visit: self.discovery,
            "keys": lambda visit: KeySet([*map(signing_key, self.published)]).as_dict(False),
            "token": self._token,
            "userinfo": self._userinfo,
        }.items():
            self.web.handle(f"/realm/{path}", lambda visit, f=answer: json.dumps(f(visit)))

    def approve(self, url, sub, **changes):
        """The path to which a browser that was sent to `url` comes back. None drops a claim."""
        assert url.startswith(f"{self.issuer}authorize?")
        self.asked = asked = dict(parse_qsl(urlsplit(url).query))
        code, now = secrets.token_hex(8), int(time.time())
        claims = {"iss": self.issuer, "sub": sub, "aud": "feedhost", "nonce": asked["nonce"]}
        claims |= {"iat": now, "exp": now + 3600} | changes
        self._grants[code] = {name: value for name, value in claims.items() if value is not None}
        query = urlencode({"code": code, "state": asked["state"]})
        return f"{urlsplit(asked['redirect_uri']).path}?{query}"

    def _token(self, visit):
        code = dict(parse_qsl(visit.body.decode()))["code"]
        return {"id_token": self.sign(self._grants[code]), "access_token": code}

    def _userinfo(self, visit):
        claims = self._grants[visit.headers["Authorization"].removeprefix("Bearer ")]
        return {"sub": claims["sub"]} | self.userinfo
