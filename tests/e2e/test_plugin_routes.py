"""Plugins' web routes, feeds and services, in a real daemon."""

import http.client
import itertools
import re
import threading
from collections import Counter
from textwrap import dedent

from playwright.sync_api import expect

from feedhost.web import plugin_routes
from tests.e2e.rooms import Room
from tests.servers.browser import with_chromium
from tests.servers.process import wait_for
from tests.web.site import PASSWORD, Site

ROUTES = """
    @plugin.web("/echo/*", methods=["GET", "POST"], max_body=2_000_000)
    def echo(request):
        seen = [request.method, request.path, request.query, len(request.body), request.user]
        return json.dumps([*seen, request.headers])

    @plugin.web("/echo/exact", methods="PUT")
    def exact(request):
        return None

    @plugin.web("/fail")
    def fail(request):
        how = request.query["how"]
        if how == "cookie":
            return WebResponse("", headers={"Set-Cookie": "a=b"})
        raise PluginError("not like that", retry_after=int(how) or None)

    @plugin.web("/me", methods=["GET", "POST"], users=True)
    def me(request):
        said = f"{request.method} by {request.user}: {request.form()} {sorted(request.headers)}"
        return WebResponse(f'''
            <p>{said}</p><form method=post action="{request.link("/me")}">
            <button name=a value=b>Save</button></form><output></output>
            <script>
            const tried = work => (async () => work())().catch(() => "stopped");
            Promise.all([
                tried(() => document.cookie),
                tried(() => fetch("/settings", {{credentials: "include"}}).then(r => r.text())),
                tried(() => navigator.serviceWorker.register("/plugin/demo/me")),
                tried(() => fetch("{request.link("/me")}").then(r => r.status)),
            ]).then(all => document.querySelector("output").textContent = all.join());
            </script>''', content_type="text/html")
"""


def install(fh, code, name="demo", version=1):
    folder = fh.home.parent / name
    folder.mkdir(exist_ok=True)
    (folder / "plugin.toml").write_text(
        f'name = "{name}"\nversion = "{version}"\napi = 1\ndescription = "A test"\n'
    )
    head = (
        f"import json, time\nfrom feedhost.sdk import *\nplugin = Plugin()\nVERSION = {version}\n"
    )
    (folder / "__init__.py").write_text(head + dedent(code))
    fh("plugin", "install", folder)


def send(connection, method, path, body=None, **headers):
    connection.request(method, path, body, headers)
    answer = connection.getresponse()
    return answer.status, answer.read().decode(), answer.headers


def test_what_a_route_is_given_and_what_its_failures_become(fh):
    install(fh, ROUTES)
    site = Site(fh)
    fh.configure(web={"url": f"{site.url}/reader"})
    site.start()

    def ask(method, path, body=None, **headers):
        with_prefix = f"/reader/plugin/{path}"
        connection = http.client.HTTPConnection("127.0.0.1", site.port)
        try:
            return send(connection, method, with_prefix, body, **headers)
        finally:
            connection.close()

    status, text, headers = ask("POST", "demo/echo/%C3%A9?a=1", b"\xff" * 1_500_000, Cookie="a=b")
    assert text.startswith('["POST", "/echo/\\u00e9", {"a": "1"}, 1500000, null, {')
    assert "cookie" not in text
    assert (status, headers["content-type"]) == (200, "text/plain; charset=utf-8")
    assert headers["content-security-policy"].startswith("sandbox ")
    assert ask("POST", "demo/echo/", b"x" * 2_000_001)[0] == 413
    assert ask("POST", "demo/echo/", iter([b"x" * 1_000_001] * 2))[0] == 413
    assert ask("PUT", "demo/echo/exact", b"x" * 1_500_000)[0] == 413
    assert ask("PUT", "demo/echo/exact")[0] == 204
    assert ask("HEAD", "demo/echo/exact")[:2] == (200, "")
    assert ask("DELETE", "demo/echo/exact")[2]["allow"] == "GET, POST, PUT"
    assert [ask("GET", path)[0] for path in ("demo/echo", "other/echo/", "", "/echo/")] == [404] * 4
    assert ask("GET", "demo/fail?how=0")[:2] == (400, "not like that\n")
    assert ask("GET", "demo/fail?how=7")[2]["retry-after"] == "7"
    assert ask("GET", "demo/me?x=1")[2]["location"].endswith("next=%2Fplugin%2Fdemo%2Fme%3Fx%3D1")
    assert ask("GET", "demo/fail?how=cookie")[0] == 500
    site.daemon.wait_for_log("a route cannot set Set-Cookie")
    site.daemon.log[:] = []  # of that traceback

    large = b"x" * 1_900_000
    most = 2 * plugin_routes.BURST * plugin_routes.REQUEST_BYTES // len(large)
    assert 429 in (ask("POST", "demo/echo/", large)[0] for _ in range(most * 10))


def test_a_token_stands_for_one_session_on_one_plugin(fh):
    install(fh, ROUTES)
    install(fh, ROUTES, "other")
    site = Site(fh).start()
    ada, stranger = site.admin(), site.visitor()
    page = ada.request("GET", "/plugin/demo/me", headers={"Authorization": "Basic abc"})
    assert "GET by ada" in page.text
    assert not re.search("'cookie'|'authorization'", page.text)
    [action] = page.find("//form/@action")
    assert ada.request("POST", "/plugin/demo/me").status == 403
    assert "POST by ada" in stranger.request("POST", action).text
    for wrong in (action.replace("demo", "other"), action[:-1] + "é".encode().hex(), action[:-41]):
        assert stranger.request("POST", wrong).status == 403
    ada.get("/settings")
    ada.post("/logout")
    assert stranger.request("POST", action).status == 403


@with_chromium
def test_a_plugins_page_works_but_cannot_act_as_the_reader(browser, fh):
    install(fh, ROUTES)
    site = Site(fh).start()
    site.admin()
    page = browser.new_page()
    page.goto(f"{site.url}/plugin/demo/me")
    page.get_by_label("Name").fill("ada")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Log in").click()
    expect(page.locator("output")).to_have_text("stopped,stopped,stopped,200", timeout=30_000)
    page.get_by_role("button", name="Save").click()
    expect(page.locator("p")).to_contain_text("POST by ada: {'a': 'b'}", timeout=30_000)


SERVICES = """
    def run(name, stopping):
        plugin.say("console", f"{name} {VERSION} starts")
        stopping.wait()
        plugin.say("console", f"{name} {VERSION} stops")

    @plugin.service
    def first(stopping):
        run("first", stopping)

    @plugin.service
    def second(stopping):
        with plugin.state.edit("tries", []) as tries:
            tries.append(VERSION)
        if len(tries) == 1:
            raise PluginError("no luck")
        if len(tries) > 2:
            run("second", stopping)
"""


def test_services_are_restarted_swapped_and_stopped_in_order(fh):
    install(fh, SERVICES)
    daemon = fh.start()
    daemon.wait_for_line("second 1 starts")
    daemon.wait_for_log("the service second stopped, and will be started again: no luck")
    daemon.wait_for_log("the service second returned without being told to stop")
    install(fh, SERVICES, version=2)
    daemon.wait_for_line("first 2 starts"), daemon.wait_for_line("second 2 starts")
    assert daemon.stop() == 0
    for name in ("first", "second"):
        said = [line for line in daemon.lines if line.startswith(name)]
        assert said == [f"{name} {n} {verb}" for n in (1, 2) for verb in ("starts", "stops")]
    assert daemon.lines[-2:] == ["second 2 stops", "first 2 stops"]


BUSY = """
    @plugin.web("/build", methods="POST")
    def build(request):
        plugin.emit("builds", [Item(id=request.body.decode(), title=request.body.decode())])
        return str(VERSION)

    @plugin.command("echo")
    def echo(call):
        return f"echo {call.text}"

    @plugin.service
    def hold(stopping):
        with plugin.state.edit("running", []) as running:
            running.append(VERSION)
        assert running == [VERSION]
        stopping.wait()
        plugin.state.delete("running")
"""


def test_soak_swaps_under_steady_webhooks_and_commands(fh, soak):
    swaps = 200 if soak else 4
    install(fh, BUSY)
    site, room = Site(fh), Room(fh, None)
    fh.configure(announce={"template": "$title", "burst": 0})
    fh("add", "plugin:demo/builds")
    room.daemon = site.start().daemon
    enough, numbers, sent, answers = threading.Event(), itertools.count(), [], []

    def post():
        connection = http.client.HTTPConnection("127.0.0.1", site.port)
        while not enough.wait(2 / (plugin_routes.RATE - 10)):
            sent.append(text := f"build {next(numbers)}")
            answers.append(send(connection, "POST", "/plugin/demo/build", text)[:2])
        connection.close()

    def command():
        while not enough.wait(0.02):
            sent.append(text := f"echo {next(numbers)}")
            room.say(text)

    threads = [threading.Thread(target=each) for each in (post, post, command)]
    for thread in threads:
        thread.start()
    try:
        for version in range(2, swaps + 2):
            install(fh, BUSY, version=version)
            wait_for(lambda v=version: (200, str(v)) in answers[-5:], lambda: answers[-5:])
    finally:
        enough.set()
        for thread in threads:
            thread.join()
    print(f"{len(answers)} webhooks and {len(sent) - len(answers)} commands")
    assert {status for status, _ in answers} == {200}
    wait_for(lambda: len(room.lines) >= len(sent), lambda: set(sent) - set(room.lines))
    fh.wait_until_all_is_said()
    assert Counter(room.lines) == Counter(sent)
