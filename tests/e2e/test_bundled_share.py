from urllib.parse import parse_qs, urlsplit

from tests.servers.browser import with_chromium
from tests.web.site import PASSWORD, Site


@with_chromium
def test_share_links_are_under_an_item_and_load_nothing(browser, fh, blog):
    site = Site(fh)
    blog.publish("Fish & chips?", link="https://town.example/a?b=1&c=2")
    fh("plugin", "install", "share")
    fh("user", "add", "ada", input=f"{PASSWORD}\n")
    ada = site.start().visitor()
    ada.log_in("ada", PASSWORD)
    ada.get("/add")
    ada.post("/subscribe", url=blog.url)
    page, asked = browser.new_page(), []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(f"{site.url}/login")
    page.fill("#name", "ada")
    page.fill("#password", PASSWORD)
    page.keyboard.press("Enter")
    page.get_by_text("Fish & chips?").first.click()
    address = page.locator(".widget").get_by_text("Reddit").get_attribute("href")
    names = page.locator(".widget a").all_inner_texts()
    assert names == ["Mail", "Mastodon", "Bluesky", "Reddit", "Hacker News"]
    assert page.locator(".widget a[target=_blank]").count() == len(names)
    shared = {"url": ["https://town.example/a?b=1&c=2"], "title": ["Fish & chips?"]}
    assert parse_qs(urlsplit(address).query) == shared
    assert {urlsplit(url).netloc for url in asked} == {urlsplit(site.url).netloc}
