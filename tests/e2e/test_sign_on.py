"""OpenID Connect against a provider that gets things wrong."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import pytest
from joserfc import jwt
from joserfc.jwk import OctKey, RSAKey

from feedhost.actions.sign_on import MOST_ATTEMPTS_FROM_AN_ADDRESS
from tests.e2e.harness import Feedhost
from tests.servers.oidc import SECRET, MockProvider, signed, signing_key, unsigned
from tests.servers.postgres import shared_postgres
from tests.servers.process import wait_for
from tests.servers.proxy import Proxy
from tests.servers.web import WebServer
from tests.web.site import PASSWORD, Site

DISCOVERY = "/realm/.well-known/openid-configuration"


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    fh = Feedhost(tmp_path_factory.mktemp("sign-on") / "home")
    with WebServer() as web:
        site, provider = Site(fh), MockProvider(web)
        fh.configure(web={"url": site.url, "oidc": provider.settings | {"signup_group": "*"}})
        yield site.start(), provider
        fh.close()


@pytest.fixture
def site(running):
    return running[0]


@pytest.fixture
def provider(running):
    running[1].reset()
    return running[1]


def begin(visitor, **query):
    return visitor.get(f"/oidc/login?{urlencode(query)}", follow=False).headers["Location"]


def sign_on(site, provider, sub, **claims):
    visitor = site.visitor()
    return visitor, visitor.get(provider.approve(begin(visitor), sub, **claims))


def begin_link(visitor):
    visitor.get("/settings")
    return visitor.post("/oidc/link").headers["Refresh"].removeprefix("0; url=")


def name_of(visitor):
    names = visitor.get("/settings").find("//form[@class='log-out']")
    return names[0].removeprefix("Log out ") if names else None


def assert_refused(site, provider, logged, sub="refused", **claims):
    start = len(site.daemon.log)
    visitor, answer = sign_on(site, provider, sub, **claims)
    assert answer.status == 502 and name_of(visitor) is None
    assert logged in site.daemon.wait_for_log("single sign-on failed", start)


@pytest.mark.parametrize(
    ("claims", "logged"),
    [
        ({"aud": "another"}, "'aud'"),
        ({"aud": ["feedhost", "another"], "azp": "another"}, "'azp'"),
        ({"iss": "https://other.test"}, "'iss'"),
        ({"exp": int(time.time()) - 600}, "expired"),
        ({"exp": None}, "'exp'"),
        ({"exp": "never"}, "'exp'"),
        ({"nonce": "another"}, "'nonce'"),
        ({"nonce": None}, "'nonce'"),
        ({"at_hash": "AAAA"}, "'at_hash'"),
        ({"sub": ""}, "sub"),
        ({"sub": "a\0b"}, "sub"),
        ({"sub": None}, "'sub'"),
    ],
    ids=lambda value: "-".join(value) if isinstance(value, dict) else "",
)
def test_a_wrong_claim(site, provider, claims, logged):
    assert_refused(site, provider, logged, **claims)


def with_shared_key(secret):
    return lambda claims: jwt.encode({"alg": "HS256"}, claims, OctKey.import_key(secret))


@pytest.mark.parametrize(
    ("sign", "logged"),
    [
        (unsigned, "'none'"),
        (lambda claims: signed(claims, RSAKey.generate_key(2048, {"kid": "first"})), "signature"),
        (with_shared_key(json.dumps(signing_key("first").as_dict(False))), "signature"),
        (lambda claims: "not.a.token", "token was refused"),
    ],
    ids=["none", "another key", "the public key as a secret", "garbage"],
)
def test_a_wrong_signature(site, provider, sign, logged):
    provider.sign = sign
    assert_refused(site, provider, logged)


def test_keys_that_rotate_and_the_clients_secret_as_a_key(site, provider):
    name = name_of(sign_on(site, provider, "rotating", preferred_username="rota")[0])
    provider.published = ["second"]
    assert_refused(site, provider, "No key", "rotating")
    for provider.sign in (lambda c: signed(c, signing_key("second")), with_shared_key(SECRET)):
        assert name_of(sign_on(site, provider, "rotating")[0]) == name == "rota"


def test_an_answer_counts_once_and_only_in_the_browser_that_asked(site, provider):
    asker, other = site.visitor(), site.visitor()
    path = provider.approve(begin(asker), "once")
    first_code, cookies = path.partition("&")[0], dict(asker.cookies)
    others_state = provider.approve(begin(other), "unused").partition("&")[2]
    assert other.get(path).status == site.visitor().get(path).status == 403
    assert asker.get(f"{path}x").status == asker.get(first_code).status == 403
    assert asker.get(path).status == 200 and name_of(asker)
    asker.cookies = cookies
    assert asker.get(path).status == 403 and not name_of(asker)
    assert other.get(f"{first_code}&{others_state}").status == 502 and not name_of(other)
    mixed_up = provider.approve(begin(other), "once") + "&iss=https://other.test"
    assert other.get(mixed_up).status == 403


def test_a_refusal_at_the_provider_is_shown_as_text(site, provider):
    visitor = site.visitor()
    state = provider.approve(begin(visitor), "x").partition("&")[2]
    answer = visitor.get(f"/oidc/callback?{state}&error=access_denied&error_description=<b>No</b>")
    assert answer.status == 403 and "<b>No</b>" in answer.find("//*[@role='alert']")[0]


@pytest.mark.parametrize(
    ("asked", "given"),
    [("/all?q=a%26b", "/all?q=a%26b"), ("//x.test", "/"), ("/\\x.test", "/"), ("/\0", "/")],
)
def test_the_return_address_is_ours(site, provider, asked, given):
    visitor = site.visitor()
    path = provider.approve(begin(visitor, next=asked), "returning")
    assert visitor.get(path, follow=False).headers["Location"] == given


def test_an_account_follows_the_subject_and_no_name(site, provider):
    site.user("grace")
    provider.userinfo = {"preferred_username": "Grace@town.test"}
    assert [name_of(sign_on(site, provider, sub)[0]) for sub in "gG"] == ["grace-2", "grace-3"]
    provider.userinfo = {"preferred_username": "renamed"}
    visitor = sign_on(site, provider, "g")[0]
    assert name_of(visitor) == "grace-2"
    site.fh("user", "bar", "grace-2")
    assert not name_of(visitor) and "barred" in sign_on(site, provider, "g")[1].text
    identity = site.fh("user", "remove", "grace-2").split()[2]
    assert "was removed" in sign_on(site, provider, "g")[1].text
    site.fh("user", "link", "grace", identity)
    assert name_of(sign_on(site, provider, "g")[0]) == "grace"
    assert identity in site.fh("user", "list")
    assert "ends 1 session" in site.fh("user", "unlink", "grace", identity)
    provider.userinfo = {"sub": "g"}
    assert_refused(site, provider, "somebody else")


def test_linking_cannot_be_forged(site, provider):
    bo, eve = site.user("bo"), site.user("eve")
    assert bo.post("/oidc/link", csrf="").status == 403
    eves = provider.approve(begin_link(eve), "eve")
    assert bo.get(eves).status == 403
    assert "can now log in" in eve.get(eves).text
    assert "opens the account eve" in bo.get(provider.approve(begin_link(bo), "eve")).text
    elsewhere = sign_on(site, provider, "eve")[0]
    identity = eve.get("/settings").find("//input[@name='identity']/@value")[0]
    bo.get("/settings")
    bo.post("/identities/unlink", identity=identity)
    assert name_of(elsewhere) == "eve"
    eve.post("/identities/unlink", identity=identity)
    assert name_of(eve) and not name_of(elsewhere)

    late = provider.approve(begin_link(bo), "bo")
    site.fh("user", "passwd", "bo", input=PASSWORD)
    assert bo.get(late).status == 403 and not name_of(bo)


@pytest.mark.parametrize(
    ("answer", "logged"),
    [
        (("", 503), "HTTP 503"),
        ("<html>", "did not answer as"),
        ("{}", "`issuer`"),
        (" " * 2**20 + "{}", "1 MB"),
        ({"issuer": "https://other.test"}, "calls itself https://other.test"),
        ({"authorization_endpoint": "javascript:alert(1)"}, "not an https"),
    ],
    ids=["down", "a page", "empty", "large", "another issuer", "a script"],
)
def test_a_wrong_discovery(site, provider, answer, logged):
    if isinstance(answer, dict):
        provider.discovery |= answer
    else:
        provider.web.handle(DISCOVERY, lambda visit: answer)
    start = len(site.daemon.log)
    assert site.visitor().get("/oidc/login").status == 502
    assert logged in site.daemon.wait_for_log("single sign-on failed", start)


def test_a_provider_that_hangs_holds_up_nothing_else(site, provider):
    before = len(provider.web.hits(DISCOVERY))
    provider.web.stall(DISCOVERY)
    with ThreadPoolExecutor(1) as thread:
        waiting = thread.submit(site.visitor().get, "/oidc/login")
        wait_for(lambda: len(provider.web.hits(DISCOVERY)) > before, "the request")
        assert name_of(site.user("patient")) == "patient"
        provider.web.release()
        assert waiting.result().status == 502
    assert "nobody can log in this way" in site.fh("check")  # which must not fail a reload
    assert site.fh.attempt("check", "--connect").returncode == 1


def test_one_address_cannot_begin_logins_without_end(site, provider):
    visitor = site.visitor(**{"X-Forwarded-For": "192.0.2.7"})
    for _ in range(MOST_ATTEMPTS_FROM_AN_ADDRESS):
        begin(visitor)
    assert visitor.get("/oidc/login").status == 429
    assert begin(site.visitor())


def test_a_reload_turns_it_on_through_a_proxy_and_a_backup_has_the_secret(
    fh, certificates, tmp_path
):
    site = Site(fh).start()
    assert site.visitor().get("/oidc/login").status == 404
    with WebServer(tls=certificates) as web, Proxy({f"127.0.0.1:{web.port}": web.port}) as proxy:
        provider = MockProvider(web)
        provider.discovery["token_endpoint_auth_methods_supported"] = ["client_secret_post"]
        (tmp_path / "secret").write_text("in-a-file\r\n")
        in_file = {"client_secret": None, "client_secret_file": str(tmp_path / "secret")}
        fh.configure(web={"oidc": provider.settings | in_file}, fetch={"proxy": proxy.url("")})
        assert "certificate" in fh("check")
        fh.configure(ca_file=str(certificates / "ca.pem"))
        site.daemon.reload()
        site.daemon.wait_for_log("reloaded")
        before = len(proxy.requests)
        visitor, answer = sign_on(site, provider, "stranger", groups=["readers"])
        assert answer.status == 403 and "no account here" in answer.text and not name_of(visitor)
        assert len(proxy.requests) > before and provider.asked["scope"] == "openid profile"
        assert b"client_secret=in-a-file" in web.hits("/realm/token")[0].body
    fh("backup", tmp_path / "backup")
    (tmp_path / "secret").unlink()
    fh("--home", tmp_path / "new", "restore", tmp_path / "backup")
    assert [file.read_text() for file in (tmp_path / "new").rglob("*secret")] == ["in-a-file\n"]


def test_a_login_begins_on_one_daemon_and_ends_on_another(fh, web, tmp_path):
    provider, database = MockProvider(web), shared_postgres().new_database()
    sites = Site(fh), Site(Feedhost(tmp_path / "second"))
    try:
        for site in sites:
            oidc = provider.settings | {"signup_group": "readers"}
            site.fh.configure(database=database, web={"url": sites[0].url, "oidc": oidc})
            site.start()
        visitor = sites[0].visitor()
        path = provider.approve(begin(visitor), "1", groups=["/readers"], name="Zoë Ray")
        visitor.port = sites[1].port
        assert visitor.get(path).status == 200 and name_of(visitor) == "zoëray"
        identity = visitor.get("/settings").find("//input[@name='identity']/@value")[0]
        assert "only way" in visitor.post("/identities/unlink", identity=identity).text
    finally:
        sites[1].fh.close()
