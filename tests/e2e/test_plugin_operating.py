"""Settings, permissions, state and failing hooks, as an operator meets them."""

import re
import socket
from contextlib import closing
from urllib.request import urlopen

import pytest

from tests.e2e.harness import PROGRAM, Daemon, Feedhost
from tests.servers.postgres import shared_postgres
from tests.servers.process import wait_for
from tests.updates.publishing import Publisher, excuse_plugin_tracebacks, write_plugin

SETTINGS = """
[settings.step]
type = "integer"
default = 1
help = "How far"
[settings.token]
type = "secret"
[settings.hooks]
type = "table"
default = {}
"""
SHOWS = """
@plugin.command("show")
def show(call):
    return repr(plugin.settings.get(call.text))

@plugin.command("leak")
def leak(call):
    raise ValueError(plugin.settings["token"])

@plugin.self_check
def check():
    assert plugin.settings["step"] != 13, "unlucky"
"""
DIALS = """
@plugin.command("dial")
def dial(call):
    import socket
    try:
        socket.create_connection(("127.0.0.1", int(call.text)), 5).close()
    except OSError:
        return "refused"
    return "connected"
"""
NETWORK = 'permissions = ["network"]'


def counts_in(shape, more=""):
    """Its import brings the state into its own shape, as a migration would."""
    return f"""
if not isinstance(plugin.state.get("votes", {shape}()), {shape}):
    plugin.state.set("votes", {{"old": 1}} if {shape} is dict else 1 / 0)

@plugin.command("vote")
def vote(call):
    with plugin.state.edit("votes", {shape}()) as votes:
        votes.append(1) if {shape} is list else votes.update(new=1)
        return repr(votes)
{more}"""


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server.getsockname()[1]


def answer(daemon, text, fragment):
    """The owners' notices share the console, so the answer may not be the next line."""
    start = len(daemon.lines)
    daemon.type(text)
    return daemon.wait_for_line(fragment, start)


def test_settings_are_checked_everywhere_changed_live_and_secrets_stay_hidden(fh, tmp_path):
    folder = write_plugin(tmp_path / "echo", 1, SHOWS, toml=SETTINGS)
    fh.configure(plugins={"echo": {"stepp": 2}})
    refusal = fh.fails("plugin", "install", folder)
    assert "did you mean step?" in refusal and "plugin set echo token VALUE" in refusal
    fh.configure(plugins={"echo": {"hooks": {"a": 1}}})
    fh("plugin", "set", "echo", "token", input="12345678\n")
    fh("plugin", "install", folder)

    daemon = fh.start()
    assert (daemon.ask("show token"), daemon.ask("show step")) == ("'12345678'", "1")
    fh("plugin", "set", "echo", "step", "-3")
    assert daemon.ask("show step") == "-3"
    assert "whole number" in daemon.ask("plugin set echo step x")
    assert "unlucky" in daemon.ask("plugin set echo step 13")
    assert "the config file wins" in daemon.ask("plugin set echo hooks.a 2")
    assert daemon.ask("plugin set Echo hooks.b two words") == "Set hooks.b for echo"
    assert daemon.ask("show hooks") == "{'b': 'two words', 'a': 1}"
    assert "cannot do without" in daemon.ask("plugin unset echo token")
    assert "did you mean echo?" in daemon.ask("plugin set echoo step 1")
    daemon.ask("plugin unset echo step")
    assert daemon.ask("show step") == "1"

    start = len(daemon.lines)
    answer(daemon, "leak", "ValueError")
    shown = fh("plugin", "info", "echo")
    assert "step = 1 (default); integer; How far" in shown
    assert "12345678" not in str([shown, daemon.log, daemon.lines[start:]])

    fh.configure(plugins={"echo": {"step": "2"}})
    daemon.reload()
    assert "step must be a whole number" in daemon.wait_for_line("not reloaded")
    daemon.stop()
    assert "step must be a whole number" in fh.fails("run")
    fh.configure(plugins={"echo": {}, "echoo": {"step": 2}, "elsewhere": {"a": 1}})
    checked = fh.attempt("check")
    assert checked.returncode and "did you mean echo?" in checked.stderr
    assert "applies once elsewhere is installed" in checked.stdout
    excuse_plugin_tracebacks(fh)


def test_a_self_check_judges_the_config_too_and_its_trial_leaves_nothing(fh, tmp_path):
    judges = """
plugin.command("show")(lambda call: f"it is {plugin.settings['password']}")

@plugin.self_check
def check():
    if (password := plugin.settings["password"]).startswith("bad"):
        plugin.state.set("tried", True)
        raise ValueError(f"{password} is weak")
"""
    fh.configure(plugins={"echo": {"password": "good"}})
    fh("plugin", "install", write_plugin(tmp_path / "echo", 1, judges))
    daemon = fh.start()
    fh.configure(plugins={"echo": {"password": "bad-one"}})
    refusal = "echo fails its self-check: ValueError: *** is weak"
    assert refusal in fh.fails("check")
    daemon.reload()
    assert refusal in daemon.wait_for_line("not reloaded")
    assert daemon.ask("show") == "it is good"
    assert "bad-one" not in str(daemon.log) and "child.py" not in str(daemon.log)
    daemon.stop()
    daemon = fh.start()
    daemon.wait_for_line(refusal)
    assert "no state" in fh("plugin", "state", "echo")
    fh.configure(plugins={"echo": {"password": "better"}})
    daemon.reload()
    daemon.wait_for_log("reloaded")
    assert daemon.ask("show") == "it is better" and "is valid" in fh("check")
    excuse_plugin_tracebacks(fh)


def test_check_makes_no_database_and_says_when_the_kernel_cannot_confine(fh):
    fh.configure(plugins={"relay": {"ignor": []}})
    fh.environment["FEEDHOST_LANDLOCK_ABI"] = "0"
    checked = fh.attempt("check")
    assert "cannot be confined here" in checked.stdout
    assert checked.returncode and "did you mean ignore?" in checked.stderr
    assert not (fh.home / "feedhost.db").exists()


def test_an_update_that_asks_for_more_waits_and_a_denial_lasts(fh, web, tmp_path, port):
    publisher = Publisher(tmp_path, web)
    publisher.publish(DIALS)
    fh.configure(updates=publisher.settings)
    daemon = fh.start()
    daemon.ask("plugin install echo")
    assert daemon.ask(f"dial {port}") == "refused"

    publisher.publish(DIALS, NETWORK)
    assert "asks for a further permission, network" in daemon.ask("plugin update echo")
    assert "waits for an owner" in daemon.ask("plugin update")
    assert not web.hits("/bundles/echo-2.zip")
    assert "It may open its own" in daemon.ask("plugin update echo")
    assert daemon.ask(f"dial {port}") == "connected"

    fh("plugin", "deny", "echo", "network")
    assert daemon.ask(f"dial {port}") == "refused"
    publisher.publish(DIALS, NETWORK)
    for change in ("update", "rollback echo"):
        assert "echo" in daemon.ask(f"plugin {change}")
        assert daemon.ask(f"dial {port}") == "refused"
    assert daemon.ask("echo hi") == "echo 2 hi"
    for beyond in ("unconfined", f"read:{tmp_path}"):
        assert "only the command line" in daemon.ask(f"plugin allow echo {beyond}")
    daemon.ask("plugin allow echo network")
    assert daemon.ask(f"dial {port}") == "connected"


def test_every_daemon_on_postgresql_has_followed_when_a_command_returns(fh, tmp_path, port):
    with closing(Feedhost(tmp_path / "other")) as other:
        url = shared_postgres().new_database()
        for each in (fh, other):
            each.configure(database=url, plugins={"echo": {"token": "secret"}})
        first, second = fh.start(), other.start()
        code, toml = SHOWS + DIALS + counts_in("list"), NETWORK + SETTINGS
        fh("plugin", "install", write_plugin(tmp_path / "echo", 1, code, toml=toml))
        assert (second.ask(f"dial {port}"), second.ask("vote")) == ("connected", "[1]")
        first.ask("plugin deny echo network")
        assert second.ask(f"dial {port}") == "refused"
        second.ask("plugin set echo step 5")
        assert first.ask("show step") == "5"
        fh("plugin", "install", write_plugin(tmp_path / "echo", 2, counts_in("dict"), toml=toml))
        assert "state is back" in first.ask("plugin rollback echo --state")
        assert second.ask("vote") == "[1, 1]"
        first.ask("plugin remove echo")
        assert "no such command" in second.ask("vote")


def test_a_rollback_restores_the_state_from_before_the_update_or_says_not(fh, web, tmp_path):
    publisher = Publisher(tmp_path, web)
    publisher.publish(counts_in("list"))
    fh.configure(updates=publisher.settings)
    daemon = fh.start()
    daemon.ask("plugin install echo")
    assert daemon.ask("vote") == "[1]"

    publisher.publish(counts_in("dict", "plugin.command('die')(lambda call: os._exit(1))"))
    daemon.ask("plugin update")
    assert daemon.ask("plugin state echo") == 'votes = {"old": 1}'
    wait_for(lambda: "state is back" in str(daemon.lines) or not daemon.ask("die"), "a rollback")
    assert answer(daemon, "vote", "[1") == "[1, 1]"

    publisher.publish(counts_in("list"))
    answer(daemon, "plugin update", "Updated")
    assert daemon.ask("vote") == "[1, 1, 1]"
    assert "state was kept as the newer version left it" in daemon.ask("plugin rollback echo")
    assert "state is back" in fh("plugin", "rollback", "echo", "--state")
    assert fh.json("plugin", "state", "echo") == [{"votes": [1, 1]}]
    assert "no copy of the state" in daemon.ask("plugin rollback echo --state")


def test_a_hook_that_keeps_failing_is_shown_until_it_works_even_across_a_restart(fh, tmp_path):
    divides = "plugin.command('divide')(lambda call: str(1 / int(call.text)))"
    fh("plugin", "install", write_plugin(tmp_path / "echo", 1, divides))
    daemon = fh.start()
    for _ in range(3):
        answer(daemon, "divide 0", "Sorry")
    assert "ZeroDivisionError" in daemon.wait_for_line("its command divide keeps failing")
    daemon.stop()
    assert "divide keeps failing" in fh("plugin", "list")
    daemon = fh.start()
    answer(daemon, "divide 1", "1.0")
    wait_for(lambda: not fh.json("plugin", "list")[0]["failing"], "the failure to clear")
    excuse_plugin_tracebacks(fh)


def test_dev_prints_lines_for_any_room_and_serves_routes(fh, tmp_path):
    code = """
@plugin.web("/ping")
def ping(request):
    plugin.say(plugin.settings["room"], "pinged")
    return "pong"
"""
    folder = write_plugin(tmp_path / "echo", 1, code)
    fh.configure(plugins={"echo": {"room": "libera/#dev"}})
    fh.daemons.append(dev := Daemon([PROGRAM, "plugin", "dev", folder], fh.environment))
    url = re.search(r"http\S+", dev.wait_for_line("/plugin/echo/ping"))[0]
    with urlopen(url) as response:
        assert response.read() == b"pong"
    dev.wait_for_line("[libera/#dev] pinged")


def test_dev_loads_a_plugin_once_the_setting_that_it_lacked_is_typed(fh, tmp_path):
    folder = write_plugin(tmp_path / "echo", 1, SHOWS, toml=SETTINGS)
    fh.daemons.append(dev := Daemon([PROGRAM, "plugin", "dev", folder], fh.environment))
    dev.wait_for_line("Not loaded: echo needs the setting token")
    dev.type("plugin set echo token abcdef")
    dev.wait_for_line("Loaded echo")
    answer(dev, "show token", "abcdef")


def test_a_granted_folder_does_not_open_the_real_home_in_dev(fh, tmp_path):
    reads = "plugin.command('read')(lambda call: open(call.text).read())"
    folder = write_plugin(tmp_path / "echo", 1, reads)
    (tmp_path / "words").write_text("aardvark")
    fh("plugin", "allow", "echo", f"read:{tmp_path}")
    fh.daemons.append(dev := Daemon([PROGRAM, "plugin", "dev", folder], fh.environment))
    dev.wait_for_line("Loaded echo")
    answer(dev, f"read {tmp_path / 'words'}", "aardvark")
    answer(dev, f"read {fh.home / 'feedhost.toml'}", "feedhost's own")
    excuse_plugin_tracebacks(fh)


def test_hooks_that_depend_on_a_setting_follow_it_however_it_changes(fh, tmp_path):
    code = """
if word := plugin.settings.get("word"):
    plugin.command(word)(lambda call: f"I am {word}")
    plugin.timer(0.1)(lambda: plugin.tell_owners(f"{word} ticks"))
"""
    fh("plugin", "install", write_plugin(tmp_path / "echo", 1, code))
    daemon = fh.start()
    fh("plugin", "set", "echo", "word", "one")
    answer(daemon, "one", "I am one")
    daemon.wait_for_line("one ticks")
    assert "help" in fh.fails("plugin", "set", "echo", "word", "help")
    daemon.stop()
    daemon = fh.start()
    daemon.wait_for_line("one ticks")
    fh.configure(plugins={"echo": {"word": "two"}})
    daemon.reload()
    wait_for(lambda: "I am two" in daemon.ask("two"), "the new command")
    answer(daemon, "one", "no such command")
