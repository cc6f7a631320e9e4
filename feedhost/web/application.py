"""The pages, and what they keep in memory between requests."""

from typing import Any

from werkzeug.exceptions import MethodNotAllowed, NotFound
from werkzeug.routing import RequestRedirect

from feedhost.actions.core import Core
from feedhost.store.shelves import Shelves
from feedhost.store.signals import Topic
from feedhost.web import pages
from feedhost.web.publishing import Press
from feedhost.web.visit import router

__all__ = ["Application", "pages"]


class Application:
    def __init__(self, core: Core) -> None:
        self.core = core
        self.shelves = Shelves()
        self.press = Press(core)
        self._pages = router.__get__(self, Application).resource()
        self._addresses = router.url_map.bind("")
        core.store.on(Topic.ITEMS, self.shelves.items_changed)

    def has_page(self, path: list[bytes]) -> bool:
        try:
            self._addresses.match("/" + b"/".join(path).decode())
        except NotFound:
            return False
        except (MethodNotAllowed, RequestRedirect):
            pass
        return True

    def resource_for(self, request: Any) -> Any:
        return self.press.ready_for(request) or self._pages
