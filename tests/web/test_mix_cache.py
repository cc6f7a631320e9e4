from types import SimpleNamespace as Bag

from twisted.internet.defer import Deferred
from twisted.internet.task import Clock

from feedhost.store.readers.mixes import Mix
from feedhost.web.mix_cache import KEPT_SECONDS, MixCache
from feedhost.web.responses import Response


def request(query):
    path = b"/mix/town"
    return Bag(method=b"GET", path=path, uri=path + query, getHeader={}.get)


def test_a_page_is_kept_once_whatever_is_added_to_its_address_and_not_for_long():
    page, clock = Response(b"page"), Clock()

    async def search(*_):
        return []

    async def render(posts):
        return page

    store = Bag(on=lambda *_: None, search=search)
    cache = MixCache(Bag(store=store, reactor=clock, config=Bag(web=Bag(url="https://feeds.test"))))
    mix = Mix("town", "Town", public=True)
    Deferred.fromCoroutine(cache.response(request(b"?utm_source=a"), mix, cache.current, render))
    for same in (b"", b"?_=123", b"?x=1;page=2"):
        assert cache.ready_for(request(same)) is page
    for other in (b"?page=2", b"?tag=x", b"?n=3"):
        assert cache.ready_for(request(other)) is None
    clock.advance(KEPT_SECONDS)
    assert cache.ready_for(request(b"")) is None
