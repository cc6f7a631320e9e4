"""Admin's plugins, by its forms, from a real update server."""

from tests.servers.process import wait_for
from tests.updates.publishing import Publisher, excuse_plugin_tracebacks
from tests.web.forms import agree, double_click, follow, press, said, states
from tests.web.site import Site

LIST, ECHO, SECRET = "/admin/plugins", "/admin/plugins/echo", '"hunter2 in quotes"'
SETTINGS = """
[settings.token]
type = "secret"
[settings.step]
type = "integer"
default = 1
[settings.loud]
type = "boolean"
default = false
[settings.mood]
type = "text"
default = "calm"
choices = ["calm", "cross"]
[settings.nicks]
type = "list"
default = []
[settings.place]
type = "text"
default = ""
[settings.hooks]
type = "table"
secret = true
default = {}
"""
CODE = """
@plugin.command("show")
def show(call):
    return repr(plugin.settings[call.text] if call.text else plugin.state.get("kept"))

@plugin.command("keep")
def keep(call):
    plugin.state.set("kept", call.text)
    return "kept"

@plugin.command("fail")
def fail(call):
    raise ValueError("out of <cheese>")
"""


def buttons(page):
    return page.find("//main//button")


def test_from_installing_to_removing(fh, web, tmp_path):
    site, publisher = Site(fh), Publisher(tmp_path, web)
    publisher.publish(CODE, SETTINGS)
    written = {"place": "attic", "hooks": {"filed": "from-the-file"}}
    fh.configure(updates=publisher.settings, plugins={"echo": written})
    ada, ask = site.start().admin(), site.daemon.ask

    page = follow(ada, follow(ada, ada.get(LIST), "Add"), "echo")
    page = press(ada, page, "Save token", value=SECRET)
    question = press(ada, page, "Install")
    assert press(ada, question, "Install", current="a guess").status == 403
    assert fh.json("plugin", "list") == []
    page = agree(ada, question, "Install")
    assert ask("show token") == repr(SECRET)

    for key, value, shown in [
        *(("step", "3", "3"), ("loud", "true", "True"), ("mood", "cross", "'cross'")),
        ("nicks", "al, bo", "['al', 'bo']"),
    ]:
        page = press(ada, page, f"Save {key}", value=value)
        page = press(ada, page, f"Save {key}")  # as the page shows it
        assert ask(f"show {key}") == shown
    assert "whole number" in said(refused := press(ada, page, "Save step", value="three"))
    assert "three" in refused.find("//input/@value")
    page = double_click(ada, page, "Unset step")
    assert ask("show step") == "1"
    page = press(ada, page, "Set in hooks", entry="a.b", value="12345678")
    assert "'a.b': '12345678'" in ask("show hooks")
    refused = press(ada, page, "Set in hooks", entry="filed", value="not-taken")
    assert "config file wins" in said(refused)
    for each in (page, refused):
        assert not [
            s for s in ("hunter2", "12345678", "from-the-file", "not-taken") if s in each.text
        ]
    assert page.text.count("set in feedhost.toml") == 2 and "Save place" not in page.text

    # A pinned plugin is offered no update, and one that asks for more waits for the password.
    ask("keep old")
    publisher.publish(CODE, f'permissions = ["network"]\n{SETTINGS}')
    press(ada, page, "Save how it is updated", policy="pinned")
    listed = press(ada, ada.get(LIST), "Check for updates")
    assert states(listed, "echo") == ["2 asks for more", "pinned"]
    page = ada.get(ECHO)
    assert "Update to 2" not in buttons(page) and "plugin update" not in page.text
    page = press(ada, page, "Save how it is updated", policy="auto")
    question = press(ada, page, "Update to 2")
    assert "TCP and UDP" in question.text and ask("echo hi") == "echo 1 hi"
    page = agree(ada, question, "Update")
    assert ask("echo hi") == "echo 2 hi"

    page = double_click(ada, page, "Deny network")
    assert "network (denied)" in fh("plugin", "info", "echo")
    page = agree(ada, press(ada, page, "Allow network"), "Allow")
    assert "network (declared)" in fh("plugin", "info", "echo")

    ask("keep new")
    page = double_click(ada, page, "Roll back to 1")
    assert (ask("echo hi"), ask("show")) == ("echo 1 hi", "'new'")
    page = double_click(ada, press(ada, page, "Restore its earlier state"), "Roll back")
    assert ask("show") == "'old'"
    page = agree(ada, press(ada, page, "Try the newest again"), "Install")
    assert ask("echo hi") == "echo 2 hi"

    wait_for(lambda: ask("fail") and states(ada.get(LIST), "echo") == ["failing"], "a failing hook")
    assert "out of <cheese>" in said(ada.get(ECHO))
    double_click(ada, press(ada, page, "Remove"), "Remove")
    assert fh.json("plugin", "list") == []
    assert ada.get(f"{LIST}/nothing").status == 404
    excuse_plugin_tracebacks(fh)

    # One that declares no settings takes any.
    publisher.publish(CODE, name="plain")
    page = agree(ada, press(ada, ada.get(f"{LIST}/plain"), "Install"), "Install")
    page = press(ada, page, "Set in its settings", entry="pin", value='"0042"')
    press(ada, page, "Save pin")
    assert ask("show pin") == "'0042'"
