"""Admin's rooms, by its forms, with a daemon on real chat servers."""

from urllib.parse import urlencode

import pytest

from feedhost.web.pages.admin import feed as feed_page
from feedhost.web.pages.admin import membership
from feedhost.web.pages.admin import room as room_page
from tests.e2e.harness import Blog
from tests.e2e.rooms import BOT, Room, chat_server
from tests.servers.irc import Ngircd
from tests.servers.process import wait_for
from tests.web.forms import double_click, filled, follow, press, said, states
from tests.web.site import Site

TOKEN = "Zq8rT2mXv91LkP0s"


def path(room, feed_id=None):
    return f"/admin/room{f'/feed/{feed_id}' if feed_id else ''}?{urlencode({'room': room})}"


def rooms_with_feeds(fh):
    return [each["room"] for each in fh.json("status")[0]["rooms"] if each["feeds"]]


def test_an_admin_runs_a_room_and_is_told_the_truth(fh, web):
    site, blog = Site(fh), Blog(web, posts=["Bridge <b>opens</b>"])
    blog.publish("Market moves", link=f"https://town.example/2?token={TOKEN}")
    with Ngircd() as irc:
        room = Room(fh, irc)
        ada, name = site.start().admin(), room.full_name
        room.daemon = site.daemon

        def expect_states(*wanted, of=name):
            def shown():
                return states(ada.get("/admin"), of)

            wait_for(lambda: shown() == list(wanted), lambda: f"{wanted}, not {shown()}")

        expect_states("no feeds")
        page = follow(ada, ada.get("/admin"), name)
        page = double_click(ada, page, "Subscribe", url=f"{blog.url}?token={TOKEN}", name="town")
        expect_states("up to date")

        feed = follow(ada, page, "town")
        shown = press(ada, feed, "Preview", template="$bold$title$bold $link", filter="market")
        assert shown.find("//*[@id='preview']//li") == [
            "Market moves https://town.example/2",
            "filtered out Bridge opens https://town.example/feed.xml/1",
        ]
        assert not any(TOKEN in each.text for each in (page, feed, shown, ada.get("/admin")))
        assert "the nearest is $title" in said(press(ada, feed, "Preview", template="$titel"))
        refused = press(ada, shown, "Save", interval="1s")
        assert "shortest interval" in said(refused) and "market" not in room.ask("set town")
        room.ask("set town edits on")
        double_click(ada, refused, "Save", interval="90m")
        assert "interval 90m, edits on" in (settings := room.ask("set town"))
        assert "filter market" in settings

        page = double_click(ada, ada.get(path(name)), "Watch", query="lamps", urgent="on")
        assert "0 of the last 2" in said(page) and room.ask("watch").count("lamps") == 1
        assert "urgent" in page.find("//main//*[contains(@class, 'state')]")
        page = double_click(ada, page, "End the watch lamps")
        assert "No watches" in room.ask("watch")
        page = press(ada, page, "Save the times", zone="oslo", until="8", **{"from": "22:30"})
        assert room.ask("quiet") == "Quiet from 22:30 to 08:00, Europe/Oslo time."
        page = press(ada, page, "Save the times", digest="weekly friday", at="6pm")
        page = press(ada, page, "Save the times", until="", **{"from": ""})
        assert page.find("//*[@id='at']/@value | //*[@id='digest']/*[@selected]") == [
            "Fridays",
            "18:00",
        ]
        assert states(page, "town") == ["in the digest"]
        page = press(ada, page, "Save the times", digest="")
        feed = press(ada, feed, "Pause", length="8h")
        assert "paused for 8h" in said(feed) and states(ada.get(path(name)), "town") == ["paused"]
        expect_states("1 feed paused")
        press(ada, feed, "Resume")

        page = double_click(ada, page, "Pause")
        blog.publish("Market burns")
        room.ask("refresh town")
        expect_states("paused", "1 waiting")
        room.alice.moderate(room.name)
        page = double_click(ada, page, "Resume")
        expect_states("1 refused", "1 waiting")
        room.alice.unmoderate(room.name)
        assert "1 refused line" in said(press(ada, ada.get(path(name)), "Retry now"))
        room.wait_to_hear("Market burns")
        blog.publish("Rain")
        room.ask("refresh town")
        fh.wait_until_all_is_said()
        page = ada.get(path(name))
        assert states(page, "Rain") + states(page, "Market b") == ["filtered out", "announced"]
        assert "filtered out by: market" in said(press(ada, page, "Why", what="rain"))
        assert TOKEN not in page.text

        web.serve("/feed.xml", status=500)
        room.ask("refresh town")
        expect_states("1 failing")
        assert "500" in ada.get(path(name)).find("//main//small[@class='bad']")[0]
        double_click(ada, press(ada, ada.get(path(name)), "Leave the room"), "Leave")
        expect_states("not joined", "1 failing")
        wait_for(lambda: BOT not in room.alice.present(room.name), "the bot to leave")
        double_click(ada, follow(ada, page, "town"), "Unsubscribe")
        assert fh.json("feeds") == []

        room.alice.join("#keyed")
        room.alice.set_key("#keyed", "sesame")
        page = double_click(ada, ada.get("/admin"), "Join", name="#Keyed", key="sesame")
        room.alice.wait_to_see("#keyed", BOT)
        assert "sesame" not in page.text

        press(ada, page, "Subscribe", url=Blog(web, "/other").url)
        assert "did you mean net" in said(
            press(ada, press(ada, page, "Copy", to="nett/#copy"), "Copy")
        )
        press(ada, press(ada, page, "Copy", to="net/#copy"), "Copy")
        page = press(ada, press(ada, page, "Move", to="net/#moved"), "Move")
        assert rooms_with_feeds(fh) == ["net/#copy", "net/#moved"]
        press(ada, press(ada, page, "Remove the room"), "Remove")
        assert rooms_with_feeds(fh) == ["net/#copy"]


def test_a_feed_is_changed_and_brought_back_and_a_mix_is_followed(fh, web, blog):
    site, moved = Site(fh).start(), Blog(web, "/moved")
    ada, ask = site.admin(), site.daemon.ask
    links = (
        f'<link rel="alternate" type="application/rss+xml" href="{b.url}">' for b in (blog, moved)
    )
    offers = press(ada, ada.get(path("console")), "Subscribe", url=web.serve("/", "".join(links)))
    page = ada.post(path("console"), do="subscribe", url=offers.find("//main//button/@value")[0])
    feed = press(ada, follow(ada, page, "town-news"), "Save", title="Our town")
    typed = {"new-url": f"{moved.url}?key={TOKEN}", "site-header": "X-Key: sesame-seed"}
    changed = press(ada, feed, "Try and change", **typed)
    assert web.requests[-1].headers["X-Key"] == "sesame-seed" and "X-Key" in changed.text
    refused = press(ada, feed, "Try and change", **typed | {"new-url": web.url(f"/no?key={TOKEN}")})
    assert "404" in said(refused)
    assert not [each for each in (TOKEN, "sesame") if each in changed.text + refused.text]

    page = double_click(ada, press(ada, changed, "Unsubscribe"), "Bring back town-news")
    assert "Our town" in ask("set town-news") and "Bring back" not in page.text

    ada.post(
        "/new-mix",
        name="planet",
        cap=5,
        public="on",
        feed=ada.get("/new-mix").find("//*[@name='feed']/@value"),
    )
    page = press(ada, page, "Subscribe", url="mix:planet")
    assert "First post" in follow(ada, page, "planet").find("//*[@id='preview']//li")[0]
    assert "for 2 feeds" in said(press(ada, page, "Set all", key="edits", value="on"))


def test_a_web_users_list_and_a_mix_are_no_rooms(fh, blog):
    site = Site(fh).start()
    ada, bob = site.admin(), site.user("bob")
    bob.post("/subscribe", url=blog.url)
    bob.post("/new-mix", name="bobs", cap=5, feed=1)
    for room in ("~bob", "+bobs", "net/#nowhere", "net", ""):
        assert ada.get(path(room)).status == ada.post(path(room), do="pause").status == 404
    assert ada.get(path("console")).status == 200
    assert ada.get(path("console", 1)).status == 404
    assert bob.get(path("~bob")).status == bob.get(path("console")).status == 403


@pytest.mark.parametrize("kind", ["inspircd", "prosody"])
def test_an_operator_has_their_room_and_no_other_while_they_keep_the_rank(
    fh, web, certificates, kind
):
    site, blog = Site(fh), Blog(web)
    with chat_server(kind, certificates) as server:
        room = Room(fh, server)
        fh.configure(announce={"max_subscriptions": 1}, fetch={"allow_private": []})
        mine, other = room.full_name, f"net/{server.room('other')}"
        fh("add", blog.url, "--to", mine, "--name", "ours")
        fh("add", Blog(web, "/theirs").url, "--to", other, "--name", "theirs")
        room.start()
        bob = server.user("bob")
        if kind == "inspircd":
            bob.register("his-own-secret")
        bob.join(room.name)
        room.alice.op(room.name, "bob")
        room.alice.say(BOT if kind == "inspircd" else f"{room.name}/{BOT}", f"watch {other} theirs")
        room.alice.wait_to_hear("Watching for")

        def log_in(where, prefix):
            bob.heard.clear()
            bob.say(where, f"{prefix}login")
            visitor = site.visitor()
            link = bob.wait_to_hear("/login/").text.split()[-1].removeprefix(site.url)
            return visitor, press(visitor, visitor.get(link), "Log in")

        visitor, page = log_in(room.name, "!")
        assert page.find("//main//li//a") == [mine]
        page = follow(visitor, page, mine)
        assert "paused" in said(press(visitor, page, "Pause")) and "paused" in room.ask("status")

        # The floors and caps of chat, and its guard.
        feed = follow(visitor, page, "ours")
        assert "shortest interval" in said(press(visitor, feed, "Save", interval="1s"))
        second = Blog(web, "/second").url
        assert "limit of 1 feed" in said(press(visitor, page, "Subscribe", url=second))
        assert "private" in said(press(visitor, feed, "Try and change", **{"new-url": second}))
        press(visitor, feed, "Unsubscribe")
        assert "private" in said(press(visitor, page, "Subscribe", url=second))
        assert not web.hits("/second")

        before = fh("feeds", "--json")
        fields = filled(feed, "Save", name="taken")[1] | {"watch": 1, "query": "x", "url": second}
        for wish in {*room_page.CHANGES, *membership.CHANGES, *feed_page.CHANGES}:
            for elsewhere in (path(other), path(other, 2), path(other, 1), path("console")):
                assert visitor.post(elsewhere, **fields | {"do": wish}).status == 403
            answer = visitor.post(path(mine, 2), **fields | {"do": wish})
            assert answer.status == 404 or "does not follow" in said(answer)
        visitor.post(path(mine), do="unwatch", watch=1)
        for wish in membership.CHANGES:
            assert visitor.post(path(mine), do=wish).status == 403
        for closed in (path(other), path(other, 2), "/admin/plugins", "/admin/plugins/karma"):
            assert visitor.get(closed).status == 403
        for closed in ("/admin", "/admin/plugins/karma", "/admin/accounts", "/admin/accounts/1"):
            assert visitor.post(closed, do="join").status == 403
        assert visitor.get(path(mine, 2)).status == 404
        assert fh("feeds", "--json") == before
        room.alice.say(BOT if kind == "inspircd" else f"{room.name}/{BOT}", f"watch {other}")
        room.alice.wait_to_hear("Watching 1: theirs")

        room.alice.deop(room.name, "bob")
        wait_for(lambda: visitor.get(path(mine)).status == 403, "the page to close")
        assert visitor.post(path(mine), do="resume").status == visitor.get("/admin").status == 403
        room.alice.op(room.name, "bob")
        assert visitor.get(path(mine)).status == 403
        visitor, _ = log_in(BOT if kind == "inspircd" else f"{room.name}/{BOT}", "")
        assert visitor.get(path(mine)).status == 200
