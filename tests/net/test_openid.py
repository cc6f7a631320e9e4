"""The limits on requests to an OpenID provider. tests/e2e/test_sign_on.py has whole logins."""

import subprocess
import sys
from base64 import urlsafe_b64encode
from hashlib import sha256
from urllib.parse import parse_qsl, urlsplit

import pytest
from pytest_twisted import ensureDeferred
from twisted.internet.defer import Deferred
from twisted.internet.task import Clock

from feedhost.config.settings import OidcSettings
from feedhost.net.openid import DEADLINE, Proof, Provider, ProviderError
from tests.servers.oidc import MockProvider


def settings(mock, **more):
    return OidcSettings(issuer=mock.issuer.rstrip("/"), client_id="feedhost", **more)


@ensureDeferred
async def test_a_hanging_provider_takes_two_turns_and_every_wait_ends(client, web, until):
    mock, clock = MockProvider(web), Clock()
    provider = Provider(clock, client, settings(mock))
    web.stall("/realm/.well-known/openid-configuration")
    waiting = [Deferred.fromCoroutine(provider.discover()) for _ in range(5)]
    await until(lambda: len(web.requests) >= 2)
    assert len(web.requests) == 2
    clock.advance(DEADLINE)
    for each in waiting:
        with pytest.raises(ProviderError, match="10 s"):
            await each
    mock.reset()
    assert (await provider.discover()).issuer == mock.issuer


@ensureDeferred
async def test_only_the_issuers_host_may_be_private(reactor, make_client, web, elsewhere):
    mock = MockProvider(web)
    mock.discovery["userinfo_endpoint"] = elsewhere.serve("/userinfo", '{"sub": "7"}')
    provider = Provider(reactor, make_client(), settings(mock))
    with pytest.raises(ProviderError, match="private"):
        await provider.all_claims(await provider.discover(), Proof("7", {}, "token"))
    assert not elsewhere.requests


@ensureDeferred
async def test_a_public_client_with_a_signed_userinfo(reactor, client, web):
    mock, verifier = MockProvider(web), "v" * 64
    signed = mock.sign({"sub": "7", "groups": ["readers"]})
    web.serve("/realm/userinfo", signed, headers={"Content-Type": "application/jwt"})
    provider = Provider(reactor, client, settings(mock, scopes=("roles",)))
    found = await provider.discover()
    back = mock.approve(provider.login_url(found, web.url("/back"), "s", "n", verifier), "7")
    code = dict(parse_qsl(urlsplit(back).query))["code"]
    proof = await provider.redeem(found, web.url("/back"), code, "n", verifier)
    assert (await provider.all_claims(found, proof))["groups"] == ["readers"]
    challenge = urlsafe_b64encode(sha256(verifier.encode()).digest()).decode().rstrip("=")
    assert (mock.asked["code_challenge"], mock.asked["scope"]) == (challenge, "openid roles")
    [asked] = web.hits("/realm/token")
    assert b"client_id=feedhost" in asked.body and not asked.headers["Authorization"]


def test_the_pages_do_not_load_the_libraries():
    code = "import sys, feedhost.web.application; print({'authlib', 'joserfc'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
