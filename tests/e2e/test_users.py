import gzip
from contextlib import closing

import pytest

from feedhost.actions.accounts import MOST_TRIES_AT_A_NAME_FROM_AN_ADDRESS as MOST_TRIES
from feedhost.config.home import Home
from feedhost.store.engine.database import Database
from feedhost.store.schema.readers import sessions
from tests.e2e.rooms import Room, chat_server
from tests.web.site import PASSWORD, Site


@pytest.fixture
def site(fh):
    return Site(fh)


def is_in(visitor):
    return visitor.get("/settings", follow=False).status == 200


def test_the_first_link_makes_one_admin(site, fh):
    path = site.start().link.removeprefix(site.url)
    early = site.visitor()
    assert early.get(path + "x").status == 404
    early.get(path)
    refused = early.post(path, name="eve", password="short")
    assert (refused.status, refused.find("//input[@name='name']/@value")) == (422, ["eve"])
    ada = site.admin()
    assert ada.get("/admin").status == 200
    assert early.post(path, name="eve", password=PASSWORD).status == 404

    site.daemon.stop()
    assert "welcome" not in site.start().link
    assert is_in(ada)
    assert fh.json("user", "list") == [{"name": "ada", "admin": True, "feeds": 0, "chat": None}]
    stored = b"".join(file.read_bytes() for file in fh.home.glob("feedhost.db*"))
    assert b"$argon2id$" in stored
    assert not any(secret.encode() in stored for secret in (PASSWORD, *ada.cookies.values()))


def test_accounts_from_the_command_line(site, fh, blog):
    bob = site.start().user("bob")
    assert "already" in fh.fails("user", "add", "Bob", input=PASSWORD)
    assert "one word" in fh.fails("user", "add", "b/b", input=PASSWORD)
    assert "8 to" in fh.fails("user", "passwd", "bob", input="")
    bob.post("/subscribe", url=blog.url)
    bob.post("/new-mix", name="bobs", cap=5, feed=1, public="on")

    fh("user", "passwd", "bob", input="\ufeffpässword two\r\n")
    assert not is_in(bob)
    assert bob.log_in("bob", PASSWORD).status == 403
    assert bob.log_in("bob", "pa\u0308ssword two").status == 200
    assert bob.post("/password", current="wrong", password=PASSWORD).status == 422
    assert bob.post("/password", current="pässword two", password=PASSWORD).status == 200
    assert is_in(bob)

    fh("user", "remove", "bob")
    assert not is_in(bob)
    assert site.user("bob").get("/feed/1").status == 404
    assert bob.get("/mix/bobs").status == 404


def test_inviting_resetting_and_barring_from_the_command_line(site, fh):
    def follow(link):
        visitor, path = site.visitor(), link.strip().removeprefix(site.url)
        visitor.get(path)
        assert visitor.post(path, password="short").status == 422
        assert visitor.post(path, password=PASSWORD).status == 200
        assert visitor.post(path, password="another one").status == 404
        return visitor

    site.start()
    link = fh("user", "invite", "Bob", "--admin")
    assert "admin, link not used yet" in fh("user", "list")
    bob = follow(link)
    assert "last admin" in fh.fails("user", "demote", "bob")

    link = fh("user", "reset", "bob")
    assert not is_in(bob) and bob.log_in("bob", PASSWORD).status == 403
    bob = follow(link)
    fh("user", "bar", "bob", "--force")
    assert not is_in(bob) and "is barred" in bob.log_in("bob", PASSWORD).text
    fh("user", "unbar", "bob")
    assert bob.log_in("bob", PASSWORD).status == 200


def test_each_page_has_another_token_which_only_its_browser_can_use(site):
    ada = site.start().admin()
    [first], [second] = (ada.get("/").find("//meta[@name='csrf']/@content") for _ in range(2))
    assert first[:16] != second[:16] and first[-16:] != second[-16:]
    other = site.visitor()
    other.get("/login")
    for wrong in (other.csrf, first[:32] + second[32:], first[:32], first[32:], "é" * 64):
        assert ada.post("/logout", csrf=wrong).status == 403
    assert ada.post("/logout", csrf=first, follow=False).status == 303


def test_pages_are_compressed_unless_another_site_asked_for_them(site):
    ada = site.start().admin()
    for accepted, sender, is_compressed in (
        ("gzip, br", "same-origin", True),
        ("gzip, br", "none", True),
        ("gzip, br", "cross-site", False),
        ("gzip, br", "same-site", False),
        ("gzip;q=0, br", "same-origin", False),
    ):
        headers = {"Accept-Encoding": accepted, "Sec-Fetch-Site": sender}
        page = ada.get("/search?q=cats", headers=headers)
        assert page.headers["Content-Encoding"] == ("gzip" if is_compressed else None)
        assert b"Nothing matches" in (gzip.decompress(page.body) if is_compressed else page.body)


def test_forged_forms_and_guessing_are_refused(site, fh):
    ada = site.start().admin()
    assert ada.post("/logout", csrf="").status == 403
    assert ada.post("/logout", headers={"Sec-Fetch-Site": "same-site"}).status == 403
    for elsewhere in (
        "//evil.example",
        "/\\evil.example",
        "https://evil.example",
        "/\t/evil.example",
    ):
        assert ada.post("/read", back=elsewhere, follow=False).headers["Location"] == "/"
    stolen = site.visitor()
    stolen.cookies = dict(ada.cookies)
    ada.post("/logout")
    assert not is_in(stolen)

    def guess(password, address):
        return site.visitor(**{"X-Forwarded-For": address}).log_in("ada", password).status

    # With no proxy configured, the header is the guesser's own word.
    assert {guess("a wrong one", f"192.0.2.{n}") for n in range(MOST_TRIES)} == {403}
    assert guess(PASSWORD, "192.0.2.99") == 429
    fh.configure(web={"url": site.url})
    site.daemon.reload()
    site.daemon.wait_for_log("reloaded")
    assert guess(PASSWORD, "192.0.2.99, 127.0.0.1") == 429
    assert guess(PASSWORD, "192.0.2.99") == 200


def link_own_account(site, link):
    """By someone who may not make an account from chat, and whose login is not fresh."""
    path, stranger, bob = link.removeprefix(site.url), site.visitor(), site.user("robert")
    assert stranger.get(path).status == stranger.post(path).status == 403
    with closing(Database(Home(site.fh.home))) as database, database.write() as conn:
        conn.execute(sessions.update().values(expires=sessions.c.expires - 3600))
    assert "not a link" in bob.post("/identities/chat", link="hello").text
    asked = bob.post("/identities/chat", link=f" <{link}> ")
    assert asked.find("//form//button") == ["Link to robert"]
    [action] = asked.find("//form/@action")
    assert bob.post(action, csrf="", current=PASSWORD).status == 403
    assert "not your current password" in bob.post(action, current="wrong").text
    [identity] = bob.post(action, current=PASSWORD).find("//input[@name='identity']/@value")
    assert site.fh.json("user", "list")[-1]["chat"] == identity and bob.get(path).status == 404
    assert identity in site.fh("user", "remove", "robert")


@pytest.mark.parametrize("kind", ["inspircd", "prosody"])
def test_logging_in_from_chat(site, fh, certificates, kind):
    with chat_server(kind, certificates) as server:
        room = Room(fh, server)
        fh("user", "add", "alice", "--admin", input=PASSWORD)
        alice = room.start().alice
        identity = f"net/{alice.address}"
        if kind == "inspircd":
            assert "cannot tell who you are" in room.ask("login")
            alice.register("her-own-secret")
            identity = "net/account:Alice"

        bob = server.user("bob")
        bob.join(room.name)
        if kind == "prosody":
            bob.say(room.name, "!login")
            room.wait_to_hear("say login in a room where you are an operator")
            bob.say(room.name, "!login link")
            link_own_account(site, bob.wait_to_hear("/login/").text.split()[-1])

        def log_in():
            alice.heard.clear()
            assert "in private" in room.ask("login")
            heard = alice.wait_to_hear("/login/")
            assert heard.target != room.name
            path, visitor = heard.text.split()[-1].removeprefix(site.url), site.visitor()
            assert visitor.get(path.replace("login", "welcome")).status == 404
            assert site.visitor().get(path).status == visitor.get(path).status == 200
            assert visitor.post(path).status == 200
            assert visitor.post(path).status == 404
            assert not any(path in line for line in room.daemon.log)
            return visitor

        # The same name, and even owning the bot, does not make her that admin.
        plain = log_in()
        assert plain.get("/admin/accounts").status == 403
        assert "no [chat.nett]" in fh.fails("user", "link", "alice", identity.replace("/", "t/"))
        assert "from the account alice-2" in fh("user", "link", "alice", identity)
        assert not is_in(plain)
        assert log_in().get("/admin/accounts").status == 200
        assert [each["name"] for each in fh.json("user", "list")] == ["alice", "alice-2"]
        assert "last admin" in fh.fails("user", "remove", "alice")
        assert "user link" in fh("user", "remove", "alice", "--force")
        assert "your account was removed" in room.ask("login")
