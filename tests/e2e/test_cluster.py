"""Several daemons on one PostgreSQL, each with a home of its own."""

import itertools
import signal
import time
from collections import Counter
from functools import partial

import pytest

from tests.e2e import test_plugin_routes
from tests.e2e.harness import Blog, Feedhost, toml
from tests.servers.irc import Ngircd
from tests.servers.postgres import PASSWORD, shared_postgres
from tests.servers.process import wait_for

TAKEOVER_SECONDS = 15
ROOM = "net/#news"


class Cluster:
    def __init__(self, folder, irc):
        self.url = shared_postgres().new_database()
        self.folder, self.irc = folder, irc
        self.nodes = []
        self.alice = irc.user("alice")
        self.alice.join("#news")

    def node(self, chat=True, rate=1000):
        fh = Feedhost(self.folder / f"node{len(self.nodes)}")
        announce = {"template": "$title", "burst": 0}
        fh.configure(database=self.url, fetch={"interval": "1s"}, announce=announce)
        if chat:
            settings = {"rooms": ["#news"], "owners": ["mask:alice!*@*"], "rate": rate}
            fh.configure(chat={"net": self.irc.settings | settings})
        self.nodes.append(fh)
        return fh

    def speaker(self, other_than=None):
        def find():
            latest = [(fh, fh.daemons[-1]) for fh in self.nodes if fh is not other_than]
            return [fh for fh, daemon in latest if f"{ROOM}: joined" in "".join(daemon.log)]

        [speaker] = wait_for(find, "a daemon in the room")
        return speaker

    @property
    def bots(self):
        return self.alice.present("#news") - {"alice"}

    def hear(self, titles):
        def missing():
            return set(titles) - set(self.alice.texts("#news"))

        wait_for(lambda: not missing(), lambda: f"{missing()}")
        return Counter(self.alice.texts("#news"))


@pytest.fixture
def cluster(tmp_path):
    with Ngircd() as irc:
        made = Cluster(tmp_path, irc)
        yield made
        daemons = [daemon for fh in made.nodes for daemon in fh.daemons]
        for daemon in daemons:
            daemon.kill()
        for fh in made.nodes:
            fh.close()
        assert not any(PASSWORD in line for daemon in daemons for line in daemon.log)


def test_soak_three_nodes_each_killed_in_turn(cluster, web, soak):
    nodes = [cluster.node(rate=20) for _ in range(3)]
    blogs = [Blog(web, f"/{number}.xml") for number in range(3)]
    for fh, blog in zip(nodes, blogs, strict=True):
        fh("add", blog.url, "--to", ROOM)
    web.requests.clear()
    for daemon in [fh.start(wait=False) for fh in nodes]:
        daemon.wait_for_log("is running on")
    titles, kills, slowest = [], [], 0

    def publish(count):
        for blog in blogs:
            new = [f"story {len(titles) + number}" for number in range(count)]
            titles.extend(new)
            blog.publish(*new)

    victim = cluster.speaker()
    while len(kills) < (6 if soak else 1) or (soak and not all(len(n.daemons) > 1 for n in nodes)):
        publish(10)
        cluster.hear(titles[-30:-29])  # so it dies with lines still to say
        assert cluster.bots == {"feedhost"}
        victim.daemons[-1].kill()
        kills.append(time.time())
        publish(1)
        heir = cluster.speaker(other_than=victim)
        slowest = max(slowest, time.time() - kills[-1])
        heard = cluster.hear(titles)
        assert heard.total() - len(titles) <= len(kills)
        if soak:
            victim.start()
        victim = heir
    assert cluster.bots == {"feedhost"}
    status = nodes[0].json("status")[0]
    assert status["running"]
    assert sum("net" in networks for networks in status["daemons"].values()) == 1
    assert [room["trouble"] for room in status["rooms"]] == [None]
    for blog in blogs:
        times = [visit.time for visit in web.hits(blog.path)]
        assert len(times) > 1
        assert min(later - earlier for earlier, later in itertools.pairwise(times)) >= 1
    if soak:
        print(f"{len(kills)} kills; slowest takeover {slowest:.1f} s; {heard.total()} lines")
        assert slowest < TAKEOVER_SECONDS


def test_a_frozen_node_that_wakes_says_nothing_more(cluster, blog):
    first, second = cluster.node(rate=1), cluster.node()
    first("add", blog.url, "--to", ROOM)
    frozen = first.start()
    frozen.wait_for_log(f"{ROOM}: joined")
    second.start()
    blog.publish(*(titles := [f"story {number}" for number in range(20)]))
    cluster.hear(titles[:5])  # the next is waiting for its turn inside the connection
    frozen.process.send_signal(signal.SIGSTOP)
    heard = cluster.hear(titles)
    assert heard.total() <= len(titles) + 1
    before = cluster.alice.texts(sender="feedhost")
    cluster.alice.say("#news", "!feeds")
    cluster.alice.wait_to_hear("town-news")
    total = len(cluster.alice.heard)
    frozen.process.send_signal(signal.SIGCONT)
    frozen.wait_for_log("net: leaving it to another daemon")
    wait_for(lambda: len(cluster.bots) == 1, "the frozen daemon to leave")
    assert (cluster.alice.texts(sender="feedhost"), len(cluster.alice.heard)) == (before, total)
    blog.publish("afterwards")
    assert cluster.hear(["afterwards"])["afterwards"] == 1
    assert first.json("status")[0]["rooms"][0]["trouble"] is None


COUNTER = """
import time
from feedhost.sdk import Plugin

plugin = Plugin()


@plugin.command("count")
def count(call):
    '''Count slowly, so that two nodes overlap.'''
    for _ in range(10):
        with plugin.state.edit("tally", []) as tally:
            time.sleep(0.02)
            tally.append(1)
    return f"tally {len(tally)}."


@plugin.command("shout")
def shout(call):
    '''Speak in the room.'''
    plugin.say("net/#news", call.text)
"""


def install(fh, folder, code, version="1.0"):
    folder.mkdir(exist_ok=True)
    (folder / "__init__.py").write_text(code)
    manifest = {"name": folder.name, "version": version, "api": 1, "description": "A test"}
    (folder / "plugin.toml").write_text(toml(manifest))
    fh("plugin", "install", folder)


def test_a_node_without_chat_shares_everything(cluster, blog, tmp_path):
    talker, quiet = cluster.node(), cluster.node(chat=False)
    quiet("add", blog.url)
    install(quiet, tmp_path / "counter", COUNTER)
    assert not quiet.json("status")[0]["running"]
    speaking = talker.start()
    speaking.wait_for_log(f"{ROOM}: joined")
    assert quiet.json("status")[0]["running"]
    quiet("backup", backup := tmp_path / "backup.db")
    assert "stop it first" in quiet.fails("restore", backup)
    silent = quiet.start()

    blog.publish("For the console")
    speaking.wait_for_line("For the console")

    silent.type("shout from afar")
    assert cluster.alice.wait_to_hear("from afar").target == "#news"
    silent.type("count")
    cluster.alice.say("#news", "!count")
    tallies = {silent.wait_for_line("tally"), cluster.alice.wait_to_hear("tally").text}
    assert "tally 20." in tallies

    (quiet.home / "feedhost.toml").write_text("nonsense")
    silent.reload()
    assert cluster.alice.wait_to_hear("the config was not reloaded").target == "alice"

    assert speaking.stop() == 0
    blog.publish("Handed over")
    silent.wait_for_line("Handed over")
    assert "For the console" not in silent.lines


POSTMAN = """
from feedhost.sdk import Plugin

plugin = Plugin()


def note(text):
    with open({log!r}, "a") as log:
        print(text, file=log)


@plugin.destination()
def post(delivery):
    note(delivery.text)


@plugin.timer(1)
def tick():
    note("tick")


@plugin.command("edition")
def edition(call):
    '''Say which version this is.'''
    return "edition {edition}"
"""


def test_destinations_timers_and_hosts_are_served_by_one_node(cluster, web, tmp_path):
    first, second = cluster.node(chat=False), cluster.node(chat=False)
    (log := tmp_path / "log").touch()
    inside, crowds = [], []

    def answer(visit, blog):
        inside.append(blog)
        crowds.append(len(inside))
        web.released.wait(0.1)
        inside.remove(blog)
        return blog.xml()

    install(first, tmp_path / "postman", POSTMAN.format(log=str(log), edition=1))
    first("plugin", "allow", "postman", f"write:{log}")
    blogs = [Blog(web, f"/{number}.xml") for number in range(6)]
    (listing := tmp_path / "feeds.txt").write_text("\n".join(blog.url for blog in blogs))
    first("import", listing, "--to", "postman/box")
    first("refresh", "--all")
    for blog in blogs:
        blog.publish(f"story {blog.path}")
        web.handle(blog.path, partial(answer, blog=blog))
    for fh in (first, second):
        fh.configure(fetch={"per_host": 1})
    daemons = [fh.start(wait=False) for fh in (first, second)]
    for daemon in daemons:
        daemon.wait_for_log("is running on")
    began, earlier = time.time(), log.read_text().count("tick")
    wait_for(
        lambda: log.read_text().count("tick") > earlier + 6 and len(crowds) > 20,
        "ticks and fetches",
    )
    noted = Counter(log.read_text().splitlines())
    assert noted.pop("tick") - earlier <= time.time() - began + 2
    assert noted == {f"story {blog.path}": 1 for blog in blogs}
    assert max(crowds) == 1
    assert second.json("status")[0]["rooms"][0]["trouble"] is None

    install(second, tmp_path / "postman", POSTMAN.format(log=str(log), edition=2), "2.0")
    for daemon in daemons:
        wait_for(lambda daemon=daemon: daemon.ask("edition") == "edition 2", "the new version")


def test_a_service_runs_on_one_daemon_at_a_time(cluster):
    nodes = [cluster.node(chat=False) for _ in range(2)]
    code = """
        @plugin.service
        def hold(stopping):
            plugin.log("holding")
            stopping.wait()
    """
    test_plugin_routes.install(nodes[0], code)
    first = nodes[0].start()
    first.wait_for_log("holding")
    second = nodes[1].start()
    assert second.ask("plugin list").startswith("demo")
    assert not any("holding" in line for line in second.log)
    first.stop()
    second.wait_for_log("holding")
