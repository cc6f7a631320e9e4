"""Which handler answers a method and a path, and the parameters that it takes."""

from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass

from feedhost.actions.errors import NotFound
from feedhost.web.arguments import number
from feedhost.web.responses import Response

Handler = Callable[..., Awaitable[Response | None]]


@dataclass(frozen=True)
class Route:
    handler: Handler  # gets the call, and then each number in the path
    parameters: Collection[str]


ROUTES: dict[tuple[str, str], Route] = {}


def route(method: str, *paths: str, takes: Collection[str] = ()) -> Callable[[Handler], Handler]:
    """In a path, `{}` is a number."""

    def add(handler: Handler) -> Handler:
        ROUTES.update({(method, path): Route(handler, takes) for path in paths})
        return handler

    return add


def find(method: str, path: list[str]) -> tuple[Route, list[int]]:
    numbers = [number(part) for part in path]
    pattern = "/".join(part if n is None else "{}" for part, n in zip(path, numbers, strict=True))
    found = ROUTES.get(("GET" if method == "HEAD" else method, pattern))
    if not found or "{}" in path:
        raise NotFound("apps.left_out", method=method[:20], path="/".join(path)[:200])
    return found, [each for each in numbers if each is not None]
