"""OpenID Connect's code flow. Authlib and joserfc make and check the messages; we carry them.

Nothing is cached. Logins are rare, so each reads the provider's document and keys afresh, and a
key that was added or withdrawn counts at once. This module is slow to import.
"""

from collections.abc import Mapping
from typing import Any, TypeVar
from urllib.parse import urlsplit

import msgspec
from authlib.oauth2.auth import ClientAuth
from authlib.oauth2.rfc6749.parameters import prepare_grant_uri, prepare_token_request
from authlib.oauth2.rfc7636 import create_s256_code_challenge
from authlib.oidc.core import CodeIDToken
from joserfc import jwt
from joserfc.errors import JoseError
from joserfc.jwk import KeySet, OctKey
from joserfc.jws import JWSRegistry
from msgspec import Struct
from twisted.internet import defer

from feedhost.config.settings import DISCOVERY_PATH, OidcSettings, is_secure_url
from feedhost.net.client import Client
from feedhost.net.exchange import FetchError, Request, Response
from feedhost.problems import Problem
from feedhost.reactor import Reactor
from feedhost.threads import in_thread

T = TypeVar("T")

DEADLINE = 10  # seconds for a request, its wait for a turn included
MAX_BODY = 2**20
CLOCK_SKEW = 60  # seconds
MAX_SUBJECT_LENGTH = 255  # by the standard

# A provider that hangs leaves its host's other turns to the feeds that are there.
_turns = defer.DeferredSemaphore(2)


class ProviderError(FetchError):
    """The provider did not answer, or not rightly. Its facts hold no secret."""


class Discovery(Struct, frozen=True):
    issuer: str
    authorization_endpoint: str
    token_endpoint: str
    jwks_uri: str
    userinfo_endpoint: str | None = None
    scopes_supported: list[str] | None = None
    id_token_signing_alg_values_supported: list[str] | None = None
    token_endpoint_auth_methods_supported: list[str] | None = None


class Proof(Struct, frozen=True):
    """Who has logged in at the provider."""

    subject: str
    claims: Mapping[str, Any]
    access_token: str


class _Tokens(Struct):
    id_token: str
    access_token: str


class _Refusal(Struct):
    error: str
    error_description: str | None = None


class Provider:
    def __init__(self, reactor: Reactor, client: Client, settings: OidcSettings) -> None:
        self._reactor, self._client, self._settings = reactor, client, settings

    async def discover(self) -> Discovery:
        issuer = self._settings.issuer
        found = _decoded(await self._ask(issuer + DISCOVERY_PATH), Discovery)
        if found.issuer.rstrip("/") != issuer:
            raise ProviderError("sign_on.other_issuer", issuer=quoted(found.issuer))
        endpoints = found.authorization_endpoint, found.token_endpoint, found.jwks_uri
        for url in (*endpoints, found.userinfo_endpoint or issuer):
            if not is_secure_url(url):
                raise ProviderError("sign_on.insecure_endpoint", url=quoted(url))
        return found

    def scopes(self, found: Discovery) -> list[str]:
        """Authelia gives groups only for a scope of that name, and Keycloak refuses one unknown."""
        settings = self._settings
        if settings.scopes:
            return list(dict.fromkeys(("openid", *settings.scopes)))
        claim = [settings.signup_claim] if settings.reads_groups else []
        offered = found.scopes_supported or ["profile"]
        return ["openid", *(each for each in ("profile", *claim) if each in offered)]

    def login_url(
        self, found: Discovery, redirect_uri: str, state: str, nonce: str, verifier: str
    ) -> str:
        return prepare_grant_uri(
            found.authorization_endpoint,
            self._settings.client_id,
            "code",
            redirect_uri,
            self.scopes(found),
            state,
            nonce=nonce,
            code_challenge=create_s256_code_challenge(verifier),
            code_challenge_method="S256",
        )

    async def redeem(
        self, found: Discovery, redirect_uri: str, code: str, nonce: str, verifier: str
    ) -> Proof:
        form = prepare_token_request(
            "authorization_code", redirect_uri=redirect_uri, code=code, code_verifier=verifier
        )
        url, headers, form = self._client_auth(found).prepare(
            "POST",
            found.token_endpoint,
            {"Content-Type": "application/x-www-form-urlencoded"},
            form,
        )
        tokens = _decoded(await self._ask(url, headers, form.encode()), _Tokens)
        token = await self._verified(found, tokens.id_token)
        claims = CodeIDToken(
            token.claims,
            token.header,
            {"iss": {"essential": True, "value": found.issuer}},
            {
                "client_id": self._settings.client_id,
                "nonce": nonce,
                "access_token": tokens.access_token,
            },
        )
        try:
            claims.validate(int(self._reactor.seconds()), CLOCK_SKEW)
        except (JoseError, ValueError, TypeError) as error:
            raise ProviderError("sign_on.bad_token", reason=quoted(str(error))) from None
        subject = claims["sub"]
        fits = isinstance(subject, str) and 0 < len(subject) <= MAX_SUBJECT_LENGTH
        if not (fits and subject.isprintable()):
            raise ProviderError("sign_on.bad_subject")
        return Proof(subject, token.claims, tokens.access_token)

    async def all_claims(self, found: Discovery, proof: Proof) -> Mapping[str, Any]:
        """With those of the userinfo endpoint, where alone some providers give names and groups."""
        if not found.userinfo_endpoint:
            return proof.claims
        bearer = {"Authorization": f"Bearer {proof.access_token}"}
        answer = await self._ask(found.userinfo_endpoint, bearer)
        if answer.headers.get("content-type", "").startswith("application/jwt"):
            more = (await self._verified(found, answer.body.strip())).claims
        else:
            more = _decoded(answer, dict[str, Any])
        if more.get("sub") != proof.subject:
            raise ProviderError("sign_on.other_subject")
        return {**proof.claims, **more}

    def _client_auth(self, found: Discovery) -> ClientAuth:
        methods = found.token_endpoint_auth_methods_supported or []
        only_post = "client_secret_post" in methods and "client_secret_basic" not in methods
        method = "client_secret_post" if only_post else "client_secret_basic"
        secret = self._settings.client_secret
        return ClientAuth(self._settings.client_id, secret, method if secret else "none")

    async def _verified(self, found: Discovery, signed: str | bytes) -> jwt.Token:
        published = _decoded(await self._ask(found.jwks_uri), dict[str, Any])
        offered = found.id_token_signing_alg_values_supported or ()
        algorithms = [each for each in offered if each != "none"] or ["RS256"]
        registry = JWSRegistry(algorithms=algorithms, strict_check_header=False)
        secret = self._settings.client_secret

        def key(token: Any) -> OctKey | KeySet:
            # Authentik signs with the client's secret unless it is given a signing key.
            if secret and token.headers()["alg"].startswith("HS"):
                return OctKey.import_key(secret)
            keys = [each for each in published["keys"] if each["kty"] != "oct"]
            return KeySet.import_key_set({"keys": keys})

        try:
            token: jwt.Token = await in_thread(
                self._reactor, jwt.decode, signed, key, registry=registry
            )
        except (JoseError, ValueError, TypeError, KeyError) as error:
            raise ProviderError("sign_on.bad_token", reason=quoted(str(error))) from None
        return token

    async def _ask(
        self, url: str, headers: Mapping[str, str] | None = None, body: bytes | None = None
    ) -> Response:
        request = Request(
            url,
            headers=(("Accept", "application/json"), *(headers or {}).items()),
            # The operator named the issuer's host, so that one alone may be private.
            trusted=urlsplit(url).hostname == urlsplit(self._settings.issuer).hostname,
            method="POST" if body else "GET",
            body=body,
            follow_redirects=False,
            max_size=MAX_BODY,
        )

        async def fetch() -> Response:
            async with _turns:
                return await self._client.fetch(request)

        try:
            answer = await defer.Deferred.fromCoroutine(fetch()).addTimeout(DEADLINE, self._reactor)
        except defer.TimeoutError:
            problem = Problem("net.timed_out", {"seconds": DEADLINE})
        except FetchError as error:
            problem = error.problem
        else:
            if answer.status == 200:
                return answer
            problem = _refusal(answer)
        raise ProviderError("sign_on.request_failed", url=quoted(url), cause=problem)


def quoted(text: str) -> str:
    """The provider's words, fit for one line of a log."""
    return "".join(filter(str.isprintable, text[:200]))


def _refusal(answer: Response) -> Problem:
    try:
        said = msgspec.json.decode(answer.body, type=_Refusal)
    except (ValueError, msgspec.DecodeError, RecursionError):
        return answer.problem
    return Problem.quoting(quoted(": ".join(filter(None, (said.error, said.error_description)))))


def _decoded(answer: Response, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(answer.body, type=shape)
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        problem = Problem.quoting(quoted(str(error)))
        raise ProviderError("sign_on.bad_answer", url=quoted(answer.url), cause=problem) from None
