"""One encrypted, authenticated, resumable XMPP stream. Nothing else imports slixmpp."""

import asyncio
import logging
import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from xml.etree.ElementTree import Element

from slixmpp.clientxmpp import ClientXMPP
from slixmpp.jid import JID
from slixmpp.stanza import Iq, Message, Presence, StreamError, StreamFeatures

from feedhost.chat.driver import CONNECT_TIMEOUT, GOODBYE_TIMEOUT, STOPPING
from feedhost.chat.session import SIGN_IN_TIMEOUT
from feedhost.problems import Problem

CLIENT_PORT = 5222
ADDRESS_TIMEOUT = 10.0  # seconds for each address that DNS gives

_STANZAS = {kind.tag_name(): kind for kind in (Iq, Message, Presence)}
_STARTTLS = "{urn:ietf:params:xml:ns:xmpp-tls}starttls"

log = logging.getLogger(__name__)
# Its debug lines hold passwords, and its errors repeat what we report in our own words.
logging.getLogger("slixmpp").setLevel(logging.CRITICAL)


def parse_address(text: str) -> JID:
    """Raises `ValueError`."""
    return JID(text)


class Stream(ClientXMPP):
    def __init__(
        self,
        address: JID,
        password: str,
        *,
        server: tuple[str, int] | None,
        direct_tls: bool,
        tls: ssl.SSLContext,
        loop: asyncio.AbstractEventLoop,
        on_open: Callable[[], None],
        on_stanza: Callable[[Element], None],
    ) -> None:
        super().__init__(address, password, ssl_context=tls, loop=loop)
        self._server = server
        self._direct_tls = direct_tls
        self._where = f"{server[0]}:{server[1]}" if server else self.default_domain
        self._on_open = on_open
        self._on_stanza = on_stanza
        self._outcome: asyncio.Future[Problem] = loop.create_future()
        self._deadline: asyncio.TimerHandle | None = None
        self._tasks: set[asyncio.Task[Any]] = set()
        self._dial_error: object = None
        self._auth_failures: set[str] = set()
        self._open = self._leaving = self._resuming = False
        self._unwritten: list[Element] = []  # which stream management has yet to count
        self.register_plugin("xep_0198")
        self.add_filter("out", self._hold_back)  # before stream management counts the stanza
        self.add_filter("in", self._intercept)  # after stream management has counted the stanza
        handlers: dict[str, Callable[[Any], None]] = {
            "connection_failed": self._address_failed,
            "ssl_invalid_chain": lambda error: self.end(self._explain(error)),
            "failed_auth": lambda failure: self._auth_failures.add(failure["condition"]),
            "failed_all_auth": self._sign_in_failed,
            "session_start": self._started,
            "session_resumed": self._resumed,
            "sm_failed": self._not_resumed,
            "disconnected": self._disconnected,
        }
        for event, handler in handlers.items():
            self.add_event_handler(event, handler)

    async def run(self) -> Problem:
        """Connect, and return why the stream ended, once none of its tasks is left."""
        try:
            self._dial(SIGN_IN_TIMEOUT)
            return await self._outcome
        finally:
            self._clear_deadline()
            for name in list(self.scheduled_events):
                self.cancel_schedule(name)
            self.cancel_connection_attempt()
            self.abort()
            # Again and again, since slixmpp's waits can swallow a cancellation.
            while cancelled := [task for task in self._tasks if task.cancel()]:
                await asyncio.wait(cancelled, timeout=0)

    def send_stanza(self, xml: Element) -> None:
        self._unwritten.append(xml)
        if not self._resuming:
            self.send(_STANZAS[xml.tag](self, xml))

    def end(self, reason: Problem) -> None:
        if not self._outcome.done():
            self._outcome.set_result(reason)

    def say_goodbye(self) -> None:
        self._leaving = True
        if self._open and not self._resuming:
            self.send_raw(self.stream_footer)
            self._set_deadline(GOODBYE_TIMEOUT)
        else:
            self.end(STOPPING)

    def _dial(self, patience: float) -> None:
        self._set_deadline(patience)
        self._tasks.add(self.loop.create_task(self._try_addresses()))

    async def _try_addresses(self) -> None:
        for host, port, direct_tls in await self._addresses():
            self.enable_direct_tls, self.enable_starttls = direct_tls, not direct_tls
            with self._owning_new_tasks():
                attempt = self.connect(host, port)
            try:
                await asyncio.wait_for(attempt, ADDRESS_TIMEOUT)
            except TimeoutError:
                self._address_failed("no answer")
            if self.is_connected():
                return
        self.end(self._explain(self._dial_error))

    async def _addresses(self) -> list[tuple[str, int, bool]]:
        """Each host and port to try, and whether it speaks TLS from the first byte."""
        if self._server:
            return [(*self._server, self._direct_tls)]
        self.enable_direct_tls = self.enable_starttls = True  # look up both kinds of SRV record
        records = await self.get_dns_records(self.default_domain, CLIENT_PORT)
        found = [(host, port, service in self.tls_services) for service, _, host, port in records]
        return found or [(self.default_domain, CLIENT_PORT, False)]

    @contextmanager
    def _owning_new_tasks(self) -> Iterator[None]:
        """slixmpp starts tasks and never ends them, so `run` must know which they are."""
        before = asyncio.all_tasks(self.loop)
        try:
            yield
        finally:
            unfinished = {task for task in self._tasks if not task.done()}
            self._tasks = unfinished | (asyncio.all_tasks(self.loop) - before)

    def _set_deadline(self, seconds: float) -> None:
        self._clear_deadline()
        reason = Problem("chat.not_let_in", {"seconds": seconds})
        self._deadline = self.loop.call_later(seconds, self.end, reason)

    def _clear_deadline(self) -> None:
        if self._deadline:
            self._deadline.cancel()

    def _hold_back(self, stanza: Any) -> Any:
        """slixmpp queues a stanza for a turn, and would lose it if the connection ended in that."""
        if stanza.xml in self._unwritten:
            if self._resuming:
                return None
            self._unwritten.remove(stanza.xml)
        return stanza

    def _intercept(self, stanza: Any) -> Any:
        if self._outcome.done():
            return None
        if isinstance(stanza, StreamError):
            # This also keeps slixmpp from following a redirect, which anyone can forge before TLS.
            reason = stanza["text"] or stanza["condition"]
            if "not-authorized" in self._auth_failures and not self.authenticated:
                self._sign_in_failed(stanza)  # it has had enough of our tries
            elif stanza["condition"] == "policy-violation" and not self._open:  # ejabberd's ban
                self.end(Problem("chat.turned_away", {"reason": reason}))
            else:
                self.end(Problem("chat.stream_ended", {"server": self._where, "reason": reason}))
        elif isinstance(stanza, StreamFeatures) and not self._is_or_can_be_encrypted(stanza.xml):
            self.end(Problem("chat.no_encryption", {"server": self._where}))
        elif self._open and not self._resuming and stanza.xml.tag in _STANZAS:
            self._on_stanza(stanza.xml)
        else:
            return stanza
        return None

    def _is_or_can_be_encrypted(self, features: Element) -> bool:
        return isinstance(self.socket, ssl.SSLObject) or features.find(_STARTTLS) is not None

    def _address_failed(self, error: object) -> None:
        if not isinstance(self._dial_error, ssl.SSLCertVerificationError):  # the most telling
            self._dial_error = error

    def _sign_in_failed(self, _: object) -> None:
        if "temporary-auth-failure" in self._auth_failures:
            self.end(Problem("chat.sasl_unavailable", {"reason": "temporary-auth-failure"}))
        else:
            self.end(Problem("chat.wrong_xmpp_password", {"account": self.requested_jid.bare}))

    def _started(self, _: object) -> None:
        if self._open:
            self.end(Problem("chat.session_forgotten", {"server": self._where}))
        elif not self._outcome.done():
            self._open = True
            self._clear_deadline()
            self._on_open()

    def _resumed(self, _: object) -> None:
        self._clear_deadline()
        held, self._unwritten, self._resuming = self._unwritten, [], False
        for xml in held:
            self.send_stanza(xml)

    def _not_resumed(self, _: object) -> None:
        if self._resuming:
            self.end(Problem("chat.session_forgotten", {"server": self._where}))

    def _disconnected(self, reason: object) -> None:
        was_cut = not (self._leaving or self._outcome.done() or self.disconnect_reason)
        if was_cut and not self._resuming and self.plugin["xep_0198"].sm_id:
            self._resuming = True
            self._dial(CONNECT_TIMEOUT)
        else:
            self.end(self._explain(reason if isinstance(reason, Exception) else None))

    def _explain(self, error: object) -> Problem:
        match error:
            case ssl.SSLCertVerificationError():
                return Problem(
                    "chat.bad_certificate",
                    {"domain": self.default_domain, "reason": error.verify_message},
                )
            case ssl.SSLError():
                return Problem("chat.xmpp_tls_failed", {"server": self._where})
            case ConnectionRefusedError():
                return Problem("chat.connection_refused", {"server": self._where})
            case None | ConnectionError():
                return Problem("chat.closed", {"server": self._where})
        return Problem("chat.unreachable", {"server": self._where, "reason": str(error)})

    # The rest overrides public methods of slixmpp.

    def reschedule_connection_attempt(self) -> None:
        """The network retries, with its own back-off."""

    def data_received(self, data: bytes | str) -> None:
        if self._open and not self._resuming:
            super().data_received(data)
        else:
            with self._owning_new_tasks():  # each step of signing in is one
                super().data_received(data)

    def send_raw(self, data: str | bytes) -> None:
        if self.transport:  # otherwise stream management sends it again, or the session ends
            super().send_raw(data)

    def exception(self, exception: Exception) -> None:
        log.error("%s: a stanza could not be handled", self._where, exc_info=exception)
