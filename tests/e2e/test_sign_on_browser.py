"""Chromium and a certified OpenID provider, with the reader behind https under a path."""

from playwright.sync_api import expect

from tests.e2e.test_web_behind_proxy import tls_proxy
from tests.servers.browser import serious_findings, with_chromium
from tests.servers.oidc import real_provider
from tests.web.site import PASSWORD, Site

PEOPLE = {
    "1001": {"preferred_username": "Ada", "groups": ["staff", "readers"]},
    "1002": {"preferred_username": "lovelace", "groups": ["staff"]},
}


@with_chromium
def test_signing_up_linking_and_unlinking(browser, fh, certificates, tmp_path):
    site, complaints = Site(fh), []

    def new_page(address):
        page = browser.new_context(ignore_https_errors=True).new_page()
        page.on("console", lambda said: "Content Security" in said.text and complaints.append(said))
        page.goto(address)
        return page

    def sign_in(page, who):
        page.get_by_label("Who").fill(who)
        page.get_by_role("button", name="Sign in").click()

    # The reader is at localhost and the provider at 127.0.0.1, which are two sites to a cookie.
    with (
        tls_proxy(tmp_path, certificates, site) as url,
        real_provider(tmp_path, certificates, f"{url}/oidc/callback", PEOPLE) as oidc,
    ):
        oidc |= {"name": "Town ID", "signup_group": "readers"}
        fh.configure(ca_file=str(certificates / "ca.pem"), web={"url": url, "oidc": oidc})
        checked = fh("check", "--connect")
        assert f"address {url}/oidc/callback\n" in checked and "openid profile groups" in checked
        fh("user", "add", "ada", "--admin", input=PASSWORD)
        fh.start()

        member = new_page(f"{url}/add?url=a%26b")
        member.get_by_role("link", name="Continue with Town ID").click()
        sign_in(member, "1001")
        expect(member).to_have_url(f"{url}/add?url=a%26b")
        member.goto(f"{url}/settings")
        expect(member.get_by_role("button", name="Log out ada-2")).to_be_visible()
        member.on("dialog", lambda dialog: dialog.accept())
        member.get_by_role("button", name="Unlink Ada").click()
        expect(member.get_by_role("alert")).to_contain_text("only way to log in")

        ada = new_page(f"{url}/settings")
        ada.get_by_role("link", name="Continue with Town ID").click()
        sign_in(ada, "1002")
        expect(ada.get_by_role("heading")).to_have_text("You have no account here")
        ada.get_by_role("link", name="Back to the login page").click()
        ada.get_by_label("Name").fill("ada")
        ada.get_by_label("Password").fill(PASSWORD)
        ada.get_by_role("button", name="Log in").click()
        ada.get_by_role("button", name="Link Town ID").click()  # the provider remembers her
        expect(ada.get_by_role("button", name="Unlink lovelace")).to_be_visible()
        assert not serious_findings(ada, "#identities")

        ada.get_by_role("button", name="Log out ada").click()
        ada.get_by_role("link", name="Continue with Town ID").click()
        expect(ada).to_have_url(f"{url}/")
        ada.goto(f"{url}/settings")
        ada.on("dialog", lambda dialog: dialog.accept())
        ada.get_by_role("button", name="Unlink lovelace").click()
        expect(ada.get_by_role("button", name="Link Town ID")).to_be_visible()
    assert [each["name"] for each in fh.json("user", "list")] == ["ada", "ada-2"]
    assert not complaints
