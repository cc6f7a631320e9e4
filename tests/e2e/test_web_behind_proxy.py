"""The reader as a project would serve it: https through nginx, PostgreSQL, and `login` on XMPP."""

from contextlib import contextmanager

from playwright.sync_api import expect

from tests.e2e.rooms import Room
from tests.servers.browser import with_chromium
from tests.servers.postgres import shared_postgres
from tests.servers.process import ServerProcess, free_port, require
from tests.servers.xmpp import Prosody
from tests.web.site import PASSWORD, Site

expect.set_options(timeout=30_000)

# The location is the manual's.
NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {}
http {
    access_log off;
    client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t;
    scgi_temp_path t;
    server {
        listen 127.0.0.1:%(port)d ssl;
        ssl_certificate %(keys)s/server.crt;
        ssl_certificate_key %(keys)s/server.key;
        location /feeds/ {
            proxy_pass %(daemon)s;
            proxy_set_header X-Forwarded-For $remote_addr;
            client_max_body_size 4m;
        }
    }
}
"""


@contextmanager
def tls_proxy(folder, certificates, site):
    port, config = free_port(), folder / "nginx.conf"
    config.write_text(NGINX % {"port": port, "keys": certificates, "daemon": site.url})
    nginx = ServerProcess([require("nginx"), "-p", folder, "-c", config], port, folder / "log")
    nginx.start()
    try:
        yield f"https://localhost:{port}/feeds"
    finally:
        nginx.stop()


def double_click(page, name, keeps_cookies):
    """The server has answered the first click when the second comes, but the page is the old one.

    Whether the browser took that answer's cookies depends on when it dropped it.
    """
    button, before = page.get_by_role("button", name=name, exact=True), page.context.cookies()
    first = "b => fetch(b.form.action, {method: 'POST', redirect: 'manual', body: %s})"
    button.evaluate(first % "new URLSearchParams(new FormData(b.form, b))")
    if not keeps_cookies:
        page.context.clear_cookies()
        page.context.add_cookies(before)
    button.click()


@with_chromium
def test_every_way_in_and_each_with_a_double_click(browser, fh, blog, certificates, tmp_path):
    site = Site(fh)
    with Prosody(certificates) as server, tls_proxy(tmp_path, certificates, site) as url:
        fh.configure(database=shared_postgres().new_database(), web={"url": url})
        room = Room(fh, server).start()
        welcome = room.daemon.wait_for_log("/welcome/").split()[-1]
        context = browser.new_context(ignore_https_errors=True)
        page, other_tab = context.new_page(), context.new_page()
        asked = []
        context.on("request", lambda request: asked.append(request.url))

        def expect_user(name):
            page.goto(f"{url}/settings")
            expect(page.get_by_role("button", name="Log out")).to_be_visible()
            expect(page.locator("main [name=name]")).to_have_value(name)

        page.goto(welcome)
        other_tab.goto(f"{url}/login?next=/flagged")
        page.get_by_label("Name").fill("ada")
        page.get_by_label("Password").fill(PASSWORD)
        double_click(page, "Make account", keeps_cookies=True)
        page.wait_for_url(f"{url}/")
        (cookie,) = context.cookies()
        assert (cookie["secure"], cookie["httpOnly"], cookie["path"]) == (True, True, "/feeds")

        other_tab.get_by_label("Name").fill("ada")
        other_tab.get_by_label("Password").fill(PASSWORD)
        other_tab.get_by_role("button", name="Log in").click()
        other_tab.wait_for_url(f"{url}/flagged")
        other_tab.close()

        page.goto(f"{url}/add")
        page.get_by_label("Address of a site").fill(blog.url)
        page.get_by_role("button", name="Find feed").click()
        double_click(page, "Follow", keeps_cookies=False)
        expect(page.locator(".toast")).to_have_text("You now follow Town news.")
        page.get_by_role("link", name="First post").click()
        expect(page.locator(".opened")).to_contain_text("Some text.")
        page.goto(f"{url}/search?q=first")
        expect(page.locator("mark")).to_have_text(["First"])
        page.goto(f"{url}/new-mix")
        page.get_by_label("Name").fill("town")
        page.get_by_label("Public").check()
        page.get_by_label("Town news").check()
        double_click(page, "Make mix", keeps_cookies=True)
        page.wait_for_url(f"{url}/mixes")
        assert f"{url}/mix/town" in context.request.get(f"{url}/mix/town.atom").text()

        page.goto(f"{url}/settings")
        for current, new in [("a guess", ""), (PASSWORD, "second one"), ("second one", PASSWORD)]:
            page.get_by_label("Current password").fill(current)
            page.get_by_label("New password").fill(new or "never taken")
            double_click(page, "Change password", keeps_cookies=new == PASSWORD)
            expect(page.locator(".toast" if new else ".alert")).to_contain_text(
                "is changed" if new else "not your current password"
            )
            page.goto(page.url)
            assert page.url == f"{url}/settings"

        for keeps_cookies in (False, True):
            page.get_by_role("button", name="Log out").click()
            page.wait_for_url(f"{url}/login")
            room.alice.heard.clear()
            room.say("!login")
            link = room.alice.wait_to_hear("/login/").text.split()[-1]
            page.goto(link)
            double_click(page, "Log in", keeps_cookies)
            page.get_by_role("link", name=room.full_name).click()
            expect(page.get_by_role("button", name="Pause")).to_be_visible()
            assert page.goto(link).status == 404
            expect_user("alice")
        assert [each for each in asked if not each.startswith(f"{url}/")] == []
