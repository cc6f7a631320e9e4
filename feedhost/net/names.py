"""Name lookups, each in a thread of its own, so that a slow one holds up no other."""

import socket
import threading
from itertools import chain, zip_longest

from twisted.internet.abstract import isIPAddress
from twisted.internet.defer import Deferred, DeferredSemaphore

from feedhost.net import limits
from feedhost.net.exchange import FetchError
from feedhost.reactor import Reactor

Answer = list[str] | OSError


class UnknownName(FetchError):
    pass


class Resolver:
    def __init__(self, reactor: Reactor) -> None:
        self._reactor = reactor
        self._threads = DeferredSemaphore(limits.MAX_LOOKUPS)
        self._waiting: dict[str, list[Deferred[Answer]]] = {}
        self._known: dict[str, tuple[float, list[str]]] = {}

    async def addresses(self, host: str) -> list[str]:
        """Where a host is, in the order to try."""
        if ":" in host or isIPAddress(host):
            return [host]
        learned, addresses = self._known.get(host, (0, []))
        if addresses and 0 <= self._reactor.seconds() - learned < limits.NAME_SECONDS:
            return addresses
        waiter: Deferred[Answer] = Deferred(lambda _: None)
        waiters = self._waiting.setdefault(host, [])
        waiters.append(waiter)
        if len(waiters) == 1:
            self._threads.acquire().addCallback(lambda _: self._start(host))
        answer = await waiter
        if isinstance(answer, list):
            return answer
        if answer.errno in (socket.EAI_NONAME, socket.EAI_NODATA):
            raise UnknownName("net.unknown_name", host=host)
        raise UnknownName("net.lookup_failed", host=host, reason=answer.strerror)

    def _start(self, host: str) -> None:
        def work() -> None:
            self._reactor.callFromThread(self._finish, host, _look_up(host))

        try:
            # A lookup cannot be interrupted, and must not delay the program's exit.
            threading.Thread(target=work, name="lookup", daemon=True).start()
        except RuntimeError as error:
            self._reactor.callLater(0, self._finish, host, OSError(0, str(error)))

    def _finish(self, host: str, answer: Answer) -> None:
        self._threads.release()
        self._known.pop(host, None)
        if isinstance(answer, list):
            self._known[host] = (self._reactor.seconds(), answer)
            if len(self._known) > limits.MAX_NAMES:
                del self._known[next(iter(self._known))]
        for waiter in self._waiting.pop(host):
            if not waiter.called:
                waiter.callback(answer)


def _look_up(host: str) -> Answer:
    try:
        found = socket.getaddrinfo(host.encode(), None, type=socket.SOCK_STREAM)
    except OSError as error:
        return error
    # The families take turns, so that a dead IPv6 route costs one attempt.
    families: dict[int, list[str]] = {}
    for family, *_, address in found:
        families.setdefault(family, []).append(str(address[0]))
    return list(dict.fromkeys(filter(None, chain(*zip_longest(*families.values())))))
