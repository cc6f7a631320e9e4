"""Updates from a real web server, into a daemon on a real IRC server."""

import shutil
from contextlib import closing

import pytest

from feedhost.updates import limits
from tests.e2e.harness import Feedhost
from tests.e2e.rooms import BOT, Room
from tests.servers.irc import Ngircd
from tests.servers.process import wait_for
from tests.servers.proxy import Proxy
from tests.servers.web import WebServer
from tests.updates.publishing import Publisher, excuse_plugin_tracebacks, serve_folder, zip_with


class Stage:
    """A bot in a room, with the first version of `echo` installed from the update server."""

    def __init__(self, fh, irc, publisher, interval="1h", **chat):
        self.fh, self.publisher = fh, publisher
        publisher.publish()
        fh.configure(updates=publisher.settings | {"interval": interval})
        self.room = Room(fh, irc, **chat).start()
        self.ask = self.room.ask
        assert self.ask("plugin install echo") == "Installed echo 1 from the update server"

    def serving(self):
        return int(self.ask("echo hi").split()[1])

    def told(self, fragment=""):
        return [text for text in self.room.alice.texts("alice", BOT) if fragment in text]

    def wait_for_checks(self, count=2):
        def checks():
            return len(self.publisher.web.hits("/metadata/2.root.json"))

        enough = checks() + count
        wait_for(lambda: checks() >= enough, "the daemon's next checks")


@pytest.fixture
def irc():
    with Ngircd() as server:
        yield server


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    base = tmp_path_factory.mktemp("updates")
    with Ngircd() as irc, WebServer() as web, closing(Feedhost(base / "home")) as fh:
        yield Stage(fh, irc, Publisher(base, web))
        excuse_plugin_tracebacks(fh)


def altered_bundle(publisher):
    path = publisher.publish()
    path.write_bytes(path.read_bytes().replace(b"Echoes", b"Evilly"))
    return ".zip does not match its signed hash"


def altered_manifest(publisher):
    publisher.publish()
    path = publisher.folder / "update-manifest.xml"
    serve_folder(publisher.web, copy := publisher.copy())
    (copy / path.name).write_bytes(path.read_bytes().replace(b"Echoes", b"Evilly"))
    return "update-manifest.xml does not match its signed hash"


def wrong_key(publisher):
    impostor = Publisher(publisher.base / "impostor", publisher.web)
    impostor.version = publisher.version
    impostor.publish()
    return "not signed by the keys that root.json trusts"


def code_signed_with_the_refresh_key(publisher):
    serve_folder(publisher.web, copy := publisher.copy())
    site = publisher.site()
    site._folder = copy
    with site._changing() as root:
        key, targets = site._keys.load("refresh", root), site._verified_targets(root)
        targets.version += 1
        site._stage_targets(targets, key)
        site._stage_freshness(*site._next_freshness(), key)
        site._write()
    publisher.site().add([])
    publisher.site().refresh()
    return "not signed by the keys that root.json trusts"


def expired_metadata(publisher):
    publisher.publish()
    publisher.site(days=-1).refresh()
    return "has expired"


def oversized_download(publisher):
    path = publisher.publish()
    path.write_bytes(path.read_bytes() + bytes(2**20))
    return "larger than its signed size"


def oversized_bundle(publisher):
    publisher.publish(alter=lambda bundle: bundle + bytes(limits.BUNDLE))
    return "larger than the limit of 16 MB"


def downgrade(publisher):
    version, publisher.version = publisher.version, -1
    publisher.forget()
    publisher.publish()
    publisher.version = version
    return "a downgrade is refused"


def old_bundle_under_a_new_number(publisher):
    old = publisher.folder / f"bundles/echo-{publisher.version}.zip"
    publisher.publish(alter=lambda _: old.read_bytes())
    return "the bundle holds echo"


def zip_with_dot_dot(publisher):
    publisher.publish(alter=lambda bundle: zip_with("../../escaped", beside=bundle))
    return "may lead outside its folder"


def zip_with_a_link(publisher):
    publisher.publish(alter=lambda bundle: zip_with("link", b"../..", 0o120777, bundle))
    return "holds a link"


def huge_expansion(publisher):
    publisher.publish(alter=lambda bundle: zip_with("a", bytes(2 * limits.BUNDLE), beside=bundle))
    return "unpacks to more than 16 MB"


def syntax_error(publisher):
    publisher.publish("def (")
    return "SyntaxError"


def import_that_hangs(publisher):
    publisher.publish("time.sleep(600)")
    return "took longer than 10 seconds"


def failed_self_check(publisher):
    publisher.publish("plugin.self_check(lambda: 1 / 0)")
    return "ZeroDivisionError"


def unmet_requirement(publisher):
    publisher.publish(toml='requires = ["click>9999"]', wheels=False)
    return "pip install 'click>9999'"


def server_down(publisher):
    publisher.web.fallback = lambda visit: (b"", 503)
    return "503"


@pytest.mark.parametrize(
    "harm",
    [
        *(altered_bundle, altered_manifest, wrong_key, code_signed_with_the_refresh_key),
        *(expired_metadata, oversized_download, oversized_bundle, downgrade),
        *(old_bundle_under_a_new_number, zip_with_dot_dot, zip_with_a_link, huge_expansion),
        *(syntax_error, import_that_hangs, failed_self_check, unmet_requirement, server_down),
    ],
)
def test_refused_with_the_old_version_still_answering(shared, harm):
    publisher, old = shared.publisher, shared.serving()
    cause = harm(publisher)
    assert cause in shared.ask("plugin update")
    assert shared.serving() == old
    assert cause in shared.ask("plugin list", 2)
    assert not list(publisher.base.rglob("escaped"))

    serve_folder(publisher.web, publisher.folder)
    publisher.publish()
    assert shared.ask("plugin update") == f"Updated echo from {old} to {publisher.version}"
    assert shared.ask("plugin list") == f"echo {publisher.version}"
    assert shared.serving() == publisher.version


def test_a_replayed_site_is_refused_by_commands_and_the_daemon_alike(shared):
    publisher, old = shared.publisher, shared.serving()
    publisher.publish()
    replay = publisher.copy()
    publisher.publish("def (")
    shared.ask("plugin update")
    serve_folder(publisher.web, replay)
    assert "older metadata" in shared.fh.fails("plugin", "update")
    wait_for(lambda: shared.told("older metadata"), "the owner to be told")
    assert shared.serving() == old
    serve_folder(publisher.web, publisher.folder)
    publisher.publish()
    assert "Updated echo" in shared.fh("plugin", "update")
    assert shared.serving() == publisher.version


def test_rotated_keys_are_followed_and_the_old_ones_sign_nothing_more(shared):
    publisher = shared.publisher
    stolen_site = publisher.copy()
    stolen_keys = shutil.copytree(publisher.keys, publisher.base / "stolen")
    shared.fh("publish", "rotate", publisher.folder, "--keys", publisher.keys)
    (publisher.keys / "code.pem").unlink()
    shared.fh("publish", "rotate", publisher.folder, "--keys", publisher.keys, "--only", "code")
    publisher.publish()
    assert "Updated echo" in shared.ask("plugin update")

    shared.fh("publish", "refresh", stolen_site, "--keys", stolen_keys)
    serve_folder(publisher.web, stolen_site)
    assert "not signed by the keys" in shared.ask("plugin update")
    serve_folder(publisher.web, publisher.folder)
    assert shared.ask("plugin update") == "Everything is up to date."


def test_chat_manages_plugins_for_owners_only_and_never_from_a_path(shared):
    assert "only the command line" in shared.ask(f"plugin install {shared.publisher.base}/echo")
    assert "no plugin called tests" in shared.ask("plugin install tests")
    assert "minesweeper" in shared.ask("plugin available")
    bob = shared.room.server.user("bob")
    bob.say(BOT, "plugin remove echo")
    bob.wait_to_hear("only for my owners")
    assert "Installed minesweeper" in shared.ask("plugin install minesweeper")
    assert "no earlier version" in shared.ask("plugin rollback minesweeper")
    assert "Removed minesweeper" in shared.ask("plugin remove minesweeper")
    assert shared.ask("plugin list") == f"echo {shared.serving()}"


def test_the_daemon_updates_by_itself_as_each_policy_allows(fh, irc, web, tmp_path):
    stage = Stage(fh, irc, publisher := Publisher(tmp_path, web), "1s")
    publisher.publish(name="other")
    publisher.publish(toml='changes = "Louder"')
    stage.room.alice.wait_to_hear("Updated echo from 1 to 3: Louder")
    assert stage.ask("plugin list") == "echo 3"

    stage.ask("plugin ask echo")
    publisher.publish()
    stage.room.alice.wait_to_hear("echo 4 is available")
    stage.wait_for_checks()
    assert (stage.serving(), len(stage.told("is available"))) == (3, 1)
    assert stage.ask("plugin update echo") == "Updated echo from 3 to 4"

    stage.ask("plugin pin echo")
    publisher.publish("def (")
    assert "pinned at 4" in stage.ask("plugin update echo")
    assert "pinned at 4" in stage.ask("plugin install echo")
    assert stage.ask("plugin list") == "echo 4 (pinned; 5 is available)"

    stage.ask("plugin unpin echo")
    stage.room.alice.wait_to_hear("SyntaxError")
    stage.wait_for_checks()
    assert len(web.hits("/bundles/echo-5.zip")) == 1
    web.fallback = lambda visit: (b"", 503)
    stage.room.alice.wait_to_hear("503")
    fh.daemons[0].stop()
    stage.room.start()
    stage.wait_for_checks(3)
    assert (stage.serving(), len(stage.told("SyntaxError")), len(stage.told("503"))) == (4, 1, 1)
    excuse_plugin_tracebacks(fh)


def test_a_version_that_keeps_crashing_is_rolled_back_for_good(fh, irc, web, tmp_path):
    stage = Stage(fh, irc, publisher := Publisher(tmp_path, web))
    publisher.publish("@plugin.timer(0.1)\ndef crash():\n    os._exit(1)")
    stage.ask("plugin update")
    stage.room.alice.wait_to_hear("was rolled back to 1")
    assert stage.serving() == 1
    assert "2 was rolled back" in fh("plugin", "update", "echo")
    assert len(web.hits("/bundles/echo-2.zip")) == 1

    publisher.publish()
    assert stage.ask("plugin update") == "Updated echo from 1 to 3"
    assert "back to 1" in fh("plugin", "rollback", "echo")
    assert stage.serving() == 1
    assert "3 was rolled back" in stage.ask("plugin update")
    assert "Installed echo 3" in stage.ask("plugin install echo")


def test_updates_come_through_the_proxy_and_the_operators_own_roots(fh, tmp_path, certificates):
    with WebServer(tls=certificates) as web, Proxy({f"127.0.0.1:{web.port}": web.port}) as proxy:
        publisher = Publisher(tmp_path, web)
        publisher.publish()
        root = (tmp_path / "root.json").read_text()
        (fh.home / "root.json").write_text(root, "utf-8-sig", newline="\r\n")
        fh.configure(updates={"url": web.url("")}, fetch={"proxy": proxy.url("")})
        assert "certificate" in fh.fails("plugin", "install", "echo")
        fh.configure(ca_file=str(certificates / "ca.pem"))
        assert "Installed echo 1" in fh("plugin", "install", "echo")
        assert {seen.method for seen in proxy.requests} == {"CONNECT"}


def test_a_stalled_update_server_holds_up_neither_plugins_nor_a_stop(fh, web, tmp_path):
    publisher = Publisher(tmp_path, web)
    publisher.publish()
    fh.configure(updates=publisher.settings)
    fh("plugin", "install", "echo")
    web.stall("/metadata/timestamp.json")
    daemon = fh.start()
    wait_for(lambda: len(web.hits("/metadata/timestamp.json")) == 2, "the daemon's check")
    assert daemon.ask("echo hi") == "echo 1 hi"
    daemon.process.terminate()
    assert daemon.process.wait(30) == 0


def test_a_stop_in_mid_update_is_clean_and_changes_nothing(fh, web, tmp_path):
    publisher = Publisher(tmp_path, web)
    publisher.publish()
    fh.configure(updates=publisher.settings)
    fh("plugin", "install", "echo")
    publisher.publish("print('importing')\ntime.sleep(600)")
    daemon = fh.start()
    daemon.wait_for_log("importing")
    assert daemon.stop() == 0
    assert "stopping" in daemon.log[-1]
    assert [(each["version"], each["error"]) for each in fh.json("plugin", "list")] == [("1", None)]
