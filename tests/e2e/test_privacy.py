"""Who sees a private feed's items, and that nobody sees its secrets."""

import pytest

from tests.e2e.harness import Blog
from tests.e2e.rooms import Room, chat_server
from tests.servers.process import wait_for
from tests.web.site import TITLES, Site

TOKEN = "Tq7xW2pL9vKd"


def poll(fh, times=3):
    for _ in range(times):
        fh("refresh", "--all")


@pytest.mark.parametrize("spelling", ["{}?token=" + TOKEN, "me:" + TOKEN + "@{}"])
def test_a_private_feed_that_moves_stays_with_those_who_had_it(fh, web, spelling):
    site = Site(fh).start()
    ann, bob = site.user("ann"), site.user("bob")
    paid, free = Blog(web, "/paid.xml", posts=()), Blog(web, "/show.xml", posts=["Free"])
    paid.publish("Paid", link=f"https://show.example/1?token={TOKEN}")
    secret = "http://" + spelling.format(paid.url.removeprefix("http://"))
    ann.post("/subscribe", url=secret)
    ticked = ann.get("/new-mix").find("//input[@name='feed']/@value")
    ann.post("/new-mix", name="shows", cap=20, public="on", feed=ticked)
    web.redirect("/paid.xml", free.url, 301)
    poll(fh)
    assert "/show.xml" in ann.get("/export.opml").text

    bob.post("/subscribe", url=free.url)
    assert bob.get("/all").find(TITLES) == ["Free"]
    mix = bob.get("/mix/shows.atom").text
    assert "https://show.example/1" in mix and TOKEN not in mix

    ann.post("/subscriptions", do="unsubscribe", feed=ticked)
    wait_for(lambda: "Paid" not in bob.get("/mix/shows.atom").text, "the mix to lose the feed")
    assert "1970" not in bob.get("/mix/shows.atom").text
    ann.post("/subscribe", url=secret)
    assert sorted(ann.get("/all").find(TITLES)) == ["Free", "Paid"]


def test_what_the_operator_trusts_is_not_shared_with_who_listed_it(fh, blog):
    site = Site(fh).start()
    bob = site.user("bob")
    bob.upload("/import", blog.url.encode())
    wait_for(lambda: bob.get("/all").find(TITLES), "the first fetch")
    fh.configure(fetch={"allow_private": []})
    site.daemon.reload()
    site.daemon.wait_for_log("reloaded")
    blog.publish("Staff only")
    fh("add", blog.url)
    poll(fh, 1)
    assert len(fh.json("search", "staff")) == 1
    assert "Staff only" not in bob.get("/all").text
    assert "private address" in bob.get("/health").text


def test_public_addresses_come_through_a_mix_untouched(fh, web):
    site = Site(fh)
    for path, query, word in (
        ("/qBittorrent/qBittorrent/releases.atom", "", "qBittorrent"),
        ("/search", "?keyword=python", "python"),
        ("/by", "?author=janedoe", "janedoe"),
        ("/videos.xml", "?channel_id=UCYO_jab_esuFRV4b17AJtAw", "UCYO_jab_esuFRV4b17AJtAw"),
    ):
        Blog(web, path, posts=()).publish(f"{word} v5.1", link=f"https://a.example/{word}{query}")
        fh("mix", "add", "all", web.url(path + query), "--public")
    text = site.start().visitor().get("/mix/all.gmi").text
    assert "***" not in text
    assert text.count("=> https://a.example/") == 4


def test_a_room_is_not_told_a_secret_unless_it_asks(fh, web, certificates):
    with chat_server("ngircd", certificates) as server:
        site, room = Site(fh), Room(fh, server)
        blog = Blog(web, "/correct-horse/feed.xml")
        fh("add", f"{blog.url}?key={TOKEN}", "--name", "club", "--to", room.full_name)
        fh("mix", "add", "club", "club", "--public")
        room.start()

        def link_heard(title):
            blog.publish(title, link=f"https://club.example/{title}?as=correct-horse&key={TOKEN}")
            poll(fh, 1)
            return room.wait_to_hear(title).split()[-1]

        assert link_heard("one") == "https://club.example/one?as=correct-horse"
        assert "private is now on" in room.ask("set club private on")
        assert link_heard("two") == "https://club.example/two"
        said = [room.ask(each) for each in ("feeds", "status club", "latest 1", "search two")]
        for text in (*said, site.visitor().get("/mix/club.atom").text):
            assert "horse" not in text and TOKEN not in text
        room.ask("set club private off")
        assert link_heard("three").endswith(TOKEN)


def test_a_web_users_mark_holds_only_in_their_own_mixes(fh, web):
    site, blog = Site(fh).start(), Blog(web, "/openssl/releases", posts=["openssl 3.2"])
    fh("mix", "add", "ours", blog.url, "--public")
    bob = site.user("bob")
    bob.post("/subscribe", url=blog.url)
    ticked = bob.get("/new-mix").find("//input[@name='feed']/@value")
    bob.post("/subscriptions", do="private", feed=ticked)
    bob.post("/new-mix", name="his", cap=20, public="on", feed=ticked)
    assert "openssl" not in bob.get("/mix/his.gmi").text
    assert "openssl 3.2" in bob.get("/mix/ours.gmi").text


def test_a_token_that_a_redirect_brings_stays_out_of_links_and_names(fh, web):
    item = "<item><title>One</title><link>one.html</link></item>"
    body = f"<rss><channel><title>For {TOKEN}</title>{item}</channel></rss>"
    url = web.redirect("/go", web.serve(f"/s/{TOKEN}/feed.xml", body))
    fh("mix", "add", "all", url, "--public")
    said = fh("mix", "list") + Site(fh).start().visitor().get("/mix/all.atom").text
    assert "One" in said and TOKEN.lower() not in said.lower()
