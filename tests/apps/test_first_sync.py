"""Items that were made ready while a new token was typed in."""

import re

from feedhost.web.api.sanitising import FEW_ITEMS
from tests.apps import google
from tests.apps.client import App
from tests.apps.world import Account

TEXT = "<p onclick='x()'>é \"one\" two<img src='/p.png'>"


def alike(answer):
    """Less what names the token."""
    return re.sub(r"/media/[\w-]+", "/media/", str(answer))


def test_a_new_app_gets_what_an_old_one_does_whatever_has_changed_since(world):
    old = App(world.url, world.account())
    blog, other = world.blog(), world.blog("left")
    blog.publish("", *map(str, range(FEW_ITEMS)), text=TEXT)
    old.create_feed(blog.url)
    left = old.create_feed(other.url)
    token = world.fh("user", "token", old.name).strip()
    world.site.daemon.wait_for_log(f"{FEW_ITEMS + 2} items are ready for {old.name}'s new app")

    blog.posts[1]["text"] = "Corrected."
    blog.save()
    google.publish(world, blog, "later")
    old.update_entries([old.ids()["5"]], "read")
    old.delete_feed(left)

    entries = App(world.url, Account(old.name, token)).get_entries(limit=0)["entries"]
    assert alike(entries) == alike(old.get_entries(limit=0)["entries"])
    assert len(entries) == FEW_ITEMS + 2
    assert [each["title"] for each in entries[:2]] == ['é "one" two', "0"]
    assert entries[1]["content"] == "Corrected." and "/media/" in entries[2]["content"]
    assert [each["title"] for each in entries if each["status"] == "read"] == ["5"]

    phones = [google.App(world.url, old.name, each) for each in (token, old.token)]
    new, was = (each.get("stream/contents", n=1000)["items"] for each in phones)
    assert alike(new) == alike(was) and new != was

    elsewhere = App(world.url.replace("127.0.0.1", "localhost"), Account(old.name, token))
    assert "//localhost" in elsewhere.get_entries(limit=3)["entries"][2]["content"]
