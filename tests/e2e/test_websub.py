"""A daemon as a WebSub subscriber. No feed is due during a test, so a line was pushed."""

from concurrent.futures import ThreadPoolExecutor

from tests.e2e.harness import Blog
from tests.e2e.rooms import Room
from tests.e2e.test_cluster import ROOM, cluster  # noqa: F401
from tests.servers.hub import Hub, call, flask_hub
from tests.servers.process import free_port, wait_for
from tests.servers.web import WebServer

ATOM = "xmlns:a='http://www.w3.org/2005/Atom'"


class HubBlog(Blog):
    def __init__(self, web, hub, path="/feed.xml", in_header=False):
        self.hub, self.in_header = hub, in_header
        self.topic = web.url(path if in_header else f"/topic{path}?a=b%2Fc")
        super().__init__(web, path)

    def save(self):
        links = f'<{self.hub}>; rel="hub", <{self.topic}>; rel="self"'
        self.web.serve(self.path, self.xml(), headers={"Link": links} if self.in_header else {})

    def xml(self):
        links = f"<a:link {ATOM} rel='hub' href='{self.hub}'/>"
        links += f"<a:link {ATOM} rel='self' href='{self.topic}'/>"
        return super().xml().replace("<channel>", "<channel>" + ("" if self.in_header else links))

    def part(self, title):
        """Publishes, and returns a document of that post alone."""
        self.publish(title)
        whole, self.posts = self.posts, self.posts[-1:]
        part, self.posts = self.xml(), whole
        return part


def reachable(fh):
    address = f"127.0.0.1:{free_port()}"
    fh.configure(
        web={"listen": address, "url": f"http://{address}/feeds/"},
        fetch={"allow_private": ["127.0.0.1/32"], "interval": "15m"},
        announce={"template": "$title", "burst": 0},
    )
    return address


def following(fh, blog):
    reachable(fh)
    fh("add", blog.url, "--name", "town")
    return Room(fh, None).start()


def wait_for_status(room, fragment):
    wait_for(lambda: fragment in room.ask("status town"), lambda: f"{fragment}: {room.lines[-1]}")


def test_from_subscribing_to_leaving_at_a_hub_that_we_did_not_write(fh, web, tmp_path):
    with flask_hub(tmp_path) as (hub, address):
        blog = HubBlog(web, address, in_header=True)
        room = following(fh, blog)
        wait_for(lambda: list(hub.storage.get_callbacks(blog.url)), "the subscription")
        assert "1 pushed" in fh("status")
        room.daemon.kill()
        room.start().daemon.wait_for_log("web reader")
        blog.publish("Second post")
        hub.send_change_notification.delay(blog.url)
        room.wait_to_hear("Second post")
        assert len(web.hits(blog.path)) == 2  # ours at first, and the hub's
        assert "pushed by 127.0.0.1, last" in room.ask("status town")
        assert "next in 1h" in room.ask("refresh town")
        room.ask("unsubscribe town")
        wait_for(lambda: not list(hub.storage.get_callbacks(blog.url)), "it to leave the hub")


def test_pushes_are_stored_once_and_all_else_is_only_a_reason_to_poll(fh, web):
    hub = Hub(web)
    blog = HubBlog(web, hub.url)
    room = following(fh, blog)
    form = hub.request(0)
    assert form["hub.topic"] == blog.topic and "/feeds/websub/" in form["hub.callback"]
    assert not hub.verify(form, topic=blog.url) and not hub.verify(form, mode="unsubscribe")
    assert hub.verify(form, topic=blog.topic.replace("%2F", "/") + "/")
    room.ask("set town edits on")
    start = len(room.lines)
    methods = ["sha1", "sha256", "sha384", "sha512"]
    for method in methods:
        part = blog.part(method)
        assert hub.push(part, method) == hub.push(part, method) == 202
    parts = [blog.part(f"Burst {number}") for number in range(20)]
    with ThreadPoolExecutor(10) as senders:
        assert set(senders.map(hub.push, parts * 2)) == {202}
    assert len(web.hits(blog.path)) == 1

    forged = blog.part("Real").replace("Real", "Forged")
    assert hub.push(forged, secret="wrong") == hub.push(forged, method=None) == 202
    room.wait_to_hear("Real")
    heard = room.lines[start:]
    assert sorted(heard) == sorted([*methods, *(f"Burst {n}" for n in range(20)), "Real"])
    assert len(web.hits(blog.path)) == 2
    hub.request(1)  # since it missed an item
    assert "next in 1h" not in room.ask("status town")
    assert hub.push(part, to=form["hub.callback"] + "x") == 410
    assert call(form["hub.callback"], b"x" * (5 * 2**20 + 1))[0] == 413


def test_a_redirected_subscription_is_renewed_and_can_be_denied(fh, web):
    with WebServer() as elsewhere:
        hub = Hub(elsewhere, lease=1)
        blog = HubBlog(web, web.redirect("/old-hub", hub.url, 308))
        room = following(fh, blog)
        first = hub.request(0)
        hub.verifies = False
        renewal = hub.request(1)
        assert renewal == first
        hub.lease = 3600
        assert hub.verify(renewal)
        wait_for_status(room, "pushed by")
        blog.publish("After a thin ping")
        assert hub.push("") == 202
        room.wait_to_hear("After a thin ping")
        hub.verify(first, mode="denied", reason=f"no room\r\nfor {first['hub.callback']}")
        status = room.ask("status town")
        assert "denied the subscription: no room for" in status and "/websub/***" in status


def test_websub_follows_the_config_at_a_reload(fh, web):
    hub = Hub(web)
    address = reachable(fh)
    fh.configure(web={"url": None})
    fh("add", HubBlog(web, hub.url).url, "--name", "town")
    room = Room(fh, None).start()
    room.daemon.wait_for_log("web reader")
    assert "hub" not in room.ask("status town")
    changes = [{"url": f"http://{address}"}, {"websub": False}]
    for number, mode in enumerate(["subscribe", "unsubscribe"]):
        fh.configure(web=changes[number])
        room.daemon.reload()
        assert hub.request(number)["hub.mode"] == mode
    assert room.daemon.stop() == 0


def test_no_hub_hears_of_a_private_feed_and_none_is_past_the_guard(fh, web):
    hub = Hub(web)
    reachable(fh)
    with WebServer("127.0.0.2") as inside:
        fh("add", HubBlog(web, hub.url, "/token.xml").url + "?token=Tq7xW2pL9vKd")
        fh("add", HubBlog(web, hub.url, "/header.xml").url, "--header", "X-Key: 1")
        fh("add", HubBlog(inside, hub.url).url)
        fh("add", HubBlog(web, hub.url, "/marked.xml").url, "--name", "marked")
        fh("set", "marked", "private", "on")
        fh("add", HubBlog(web, Hub(inside).url, "/near.xml").url, "--name", "town")
        fh("add", (public := HubBlog(web, hub.url, "/public.xml")).url, "--name", "public")
        room = Room(fh, None).start()
        wait_for_status(room, "private address")
        assert hub.request(0)["hub.topic"] == public.topic
        room.ask("set public private on")
        wait_for(lambda: hub.push(public.xml()) == 410, "the subscription to end")
        assert len(web.hits("/hub")) == 1 and not inside.hits("/hub")


def test_one_daemon_subscribes_and_any_takes_the_push(cluster, web):  # noqa: F811
    hub = Hub(web)
    blog = HubBlog(web, hub.url)
    nodes = [cluster.node() for _ in range(2)]
    addresses = [reachable(fh) for fh in nodes]
    nodes[1].configure(web={"url": nodes[0].config["web"]["url"]})
    nodes[0]("add", blog.url, "--to", ROOM)
    for fh in nodes:
        fh.start().wait_for_log("web reader")
    callbacks = [hub.request(0)["hub.callback"].replace(addresses[0], each) for each in addresses]
    titles = [f"Post {number}" for number in range(10)]
    pushes = [(part, to) for part in map(blog.part, titles) for to in callbacks]
    with ThreadPoolExecutor(4) as senders:
        assert set(senders.map(lambda each: hub.push(each[0], to=each[1]), pushes)) == {202}
    blog.publish("Last")
    nodes[0]("refresh", "--all")
    heard = cluster.hear([*titles, "Last"])
    assert {heard[title] for title in titles} == {1}
    assert len({form["hub.callback"] for form in hub.forms}) == 1
