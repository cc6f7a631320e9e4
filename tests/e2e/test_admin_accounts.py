"""Admin's accounts, by its forms."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from feedhost.actions import accounts
from feedhost.config.home import Home
from feedhost.store.engine.database import Database
from feedhost.store.readers import users
from tests.web.forms import agree, double_click, filled, follow, press, said
from tests.web.site import PASSWORD, Site

LIST = "/admin/accounts"


def accept(site, shown, password=PASSWORD):
    visitor, path = site.visitor(), shown.find("//code[@id='link']")[0].removeprefix(site.url)
    press(visitor, visitor.get(path), "Save and log in", password=password)
    return visitor


def is_in(visitor):
    return visitor.get("/settings", follow=False).status == 200


def test_from_an_invitation_to_removal(fh):
    site = Site(fh).start()
    ada = site.admin()
    own = follow(ada, ada.get(LIST), "ada")
    assert not {"Bar", "Remove", "Make plain user"} & set(own.find("//main//button"))
    for wish in ("bar", "remove", "demote"):
        assert "last admin" in said(ada.post(f"{LIST}/1", do=wish))
    assert "under Settings" in said(ada.post(f"{LIST}/1", do="reset"))

    assert "one word" in said(press(ada, ada.get(LIST), "Invite", name="b b"))
    action, fields = filled(ada.get(LIST), "Invite", name="bob")
    with ThreadPoolExecutor(2) as threads:
        first, second = threads.map(lambda _: ada.post(action, **fields), range(2))
    assert first.find("//code[@id='link']") == second.find("//code[@id='link']")
    bob = accept(site, second)
    assert is_in(bob) and bob.get(LIST).status == bob.post(f"{LIST}/2", do="promote").status == 403

    page = double_click(ada, follow(ada, ada.get(LIST), "bob"), "Bar")
    assert not is_in(bob) and "barred" in bob.log_in("bob", PASSWORD).text
    page = double_click(ada, page, "Unbar")
    assert bob.log_in("bob", PASSWORD).status == 200

    shown = press(ada, press(ada, page, "Reset password"), "Make link", current=PASSWORD)
    assert not is_in(bob) and bob.log_in("bob", PASSWORD).status == 403
    bob = accept(site, shown, "a new password")
    page = agree(ada, press(ada, page, "Make admin"), "Make admin")
    assert bob.get(LIST).status == 200
    assert "networks are: none" in said(press(ada, page, "Link", identity="net/account:bob"))

    double_click(ada, press(ada, page, "Remove"), "Remove")
    assert not is_in(bob) and [each["name"] for each in fh.json("user", "list")] == ["ada"]


def test_a_session_alone_makes_no_admin(fh):
    site = Site(fh).start()
    ada = site.admin()
    question = press(ada, ada.get(LIST), "Invite", name="eve", admin="on")
    # A stranger's guesses at the name do not use up these tries.
    for _ in range(accounts.MOST_TRIES_AT_A_NAME_FROM_AN_ADDRESS + 1):
        site.visitor().log_in("ada", "a guess")
    assert "not shown again" in press(ada, question, "Invite", current=PASSWORD).text
    question = press(ada, ada.get(LIST), "Invite", name="mal", admin="on")
    for _ in range(accounts.MOST_TRIES_WHEN_ASKED_AGAIN):
        wrong = press(ada, question, "Invite", current="a guess")
        assert wrong.status == 403 and "a guess" not in wrong.text
    assert press(ada, question, "Invite", current=PASSWORD).status == 429

    def from_chat(seconds_ago):
        with closing(Database(Home(fh.home))) as database, database.write() as conn:
            eve, visitor = users.named(conn, "eve"), site.visitor()
            token = accounts.open_session(conn, eve, time.time() - seconds_ago, "net/account:eve")
        visitor.cookies = dict.fromkeys((n for n in ada.cookies if "notice" not in n), token)
        return visitor, press(visitor, visitor.get(LIST), "Invite", name="mal", admin="on")

    eve, question = from_chat(accounts.FRESH_SECONDS + 1)
    assert "log in afresh" in said(press(eve, question, "Invite"))
    assert "log in afresh" in said(eve.post("/password", password=PASSWORD))
    assert "mal" not in fh("user", "list")
    eve, question = from_chat(0)
    assert "not shown again" in press(eve, question, "Invite").text
