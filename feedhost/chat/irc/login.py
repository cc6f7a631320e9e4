"""From the first byte to being signed in: capabilities, SASL, a free nick, and NickServ."""

from base64 import b64encode
from collections.abc import Callable

from irctokens.line import Line

from feedhost.chat.irc.bouncers import Bouncer, recognise
from feedhost.chat.irc.lines import encode, strip_codes
from feedhost.chat.session import Event, HangUp, Notable, Write
from feedhost.config.settings import ChatSettings
from feedhost.problems import Problem

# `batch` and `server-time` make servers mark the history that they replay, and with
# `message-tags` our lines keep their ids in it.
CAPABILITIES = (
    "account-notify",
    "account-tag",
    "batch",
    "chghost",
    "draft/chathistory",
    "echo-message",
    "extended-join",
    "message-tags",
    "multi-prefix",
    "server-time",
    "userhost-in-names",
)
SASL_CHUNK = 400
MAX_NICK_ATTEMPTS = 20
SHORT_NICK = 9  # characters that every server allows
NICKSERV_TIMEOUT = 5.0  # seconds


class Login:
    def __init__(self, settings: ChatSettings, emit: Callable[[Event], None]) -> None:
        self.capabilities: set[str] = set()
        self.bouncer: Bouncer | None = None
        self.registered = False
        self.identified = False
        self.awaiting_nickserv = False
        self.may_regain_nick = True
        self._settings = settings
        self.account = settings.account or settings.nick
        self._emit = emit
        self._offered: dict[str, str] = {}
        self._mechanisms: list[str] = []  # left to try; the first is under way
        self._nick_attempts = 0
        self._nickserv_is_service = False
        self._is_oftc = False
        self._password_sent = self._sasl_sent = False

    def begin(self) -> None:
        self._send("CAP", "LS", "302")
        if self._settings.server_password:
            self._send("PASS", self._settings.server_password)
        self._send("NICK", self._settings.nick)
        self._send("USER", "feedhost", "0", "*", "feedhost feed bot")

    def receive(self, line: Line, our_nick: str) -> None:
        match [line.command, *line.params]:
            case ["CAP", _, "LS", *more, listed] if not self.registered:
                self._offered.update(word.partition("=")[::2] for word in listed.split())
                if not more:
                    self.bouncer = recognise(line, self._offered)
                    self._request()
            case ["CAP", _, "ACK", *_, listed]:
                self.capabilities.update(listed.split())
            case ["CAP", _, "DEL", *_, listed]:
                self.capabilities.difference_update(listed.split())
            case ["AUTHENTICATE", "+"] if self._mechanisms:
                self._authenticate()
            case ["903" | "907", *_] if self._mechanisms:
                self.identified = True
                self._mechanisms.clear()
                self._send("CAP", "END")
            case ["902" | "904" | "905" | "906", *_, reason] if self._mechanisms:
                self._sasl_failed(line.command, reason)
            case ["432" | "433" | "436" | "437", *_, reason] if not self.registered:
                self._try_another_nick(line.command, reason)
            case ["464", "unknown-nick", reason]:  # ZNC has too many connections just now
                self._emit(HangUp(Problem("chat.closed_by_server", {"reason": reason})))
            case ["464", *_] if not self.registered:
                self._emit(HangUp(Problem("chat.wrong_server_password")))
            case ["001", *_] if not self.registered:
                self.registered = True
                self._mechanisms.clear()
                if self._settings.password and not self.identified:
                    # Where there are no services, anyone can call themselves NickServ.
                    self.awaiting_nickserv = True
                    self._send("WHOIS", "NickServ")
            case ["900", *_]:
                self.identified = True
                self.awaiting_nickserv = False
            case ["005", *tokens] if "NETWORK=OFTC" in tokens:
                self._is_oftc = True
            # Older services set a mode in place of the 900. OFTC's do so for a certificate too.
            case ["MODE", nick, "+R" | "+r"] if nick == our_nick:
                if self._password_sent or self._is_oftc:
                    self.identified = True
                    self.awaiting_nickserv = False
            case ["309" | "310" | "313", _, nick, *_] if nick.lower() == "nickserv":
                self._nickserv_is_service = True
                self._is_oftc |= line.command == "309"
            case ["318", _, nick, *_] if nick.lower() == "nickserv" and self.awaiting_nickserv:
                self._identify(our_nick)
            case ["NOTICE", _, text] if self._password_sent and _is_from_nickserv(line):
                if not self.identified and not text.startswith("You are successfully identified"):
                    self._emit(Notable(Problem("chat.nickserv_says", {"text": strip_codes(text)})))

    def _send(self, command: str, *params: str) -> None:
        self._emit(Write(encode(command, *params)))

    def _request(self) -> None:
        if "sasl" in self._offered:
            listed = (self._offered["sasl"] or "EXTERNAL,PLAIN").split(",")
            secrets = {"EXTERNAL": self._settings.certificate, "PLAIN": self._settings.password}
            self._mechanisms = [name for name in secrets if secrets[name] and name in listed]
        wanted = [name for name in CAPABILITIES if name in self._offered]
        if wanted := wanted + ["sasl"] * bool(self._mechanisms):
            self._send("CAP", "REQ", " ".join(wanted))
        # The server answers in order, so there is no need to wait for its ACK.
        if self._mechanisms:
            self._send("AUTHENTICATE", self._mechanisms[0])
        else:
            self._send("CAP", "END")

    def _authenticate(self) -> None:
        self._sasl_sent = True
        payload = ""
        if self._mechanisms[0] == "PLAIN":
            payload = b64encode(f"\0{self.account}\0{self._settings.password}".encode()).decode()
        for start in range(0, len(payload) + 1, SASL_CHUNK):
            self._send("AUTHENTICATE", payload[start : start + SASL_CHUNK] or "+")

    def _sasl_failed(self, numeric: str, reason: str) -> None:
        failed = self._mechanisms.pop(0)
        if self._mechanisms:
            self._send("AUTHENTICATE", self._mechanisms[0])
            return
        # Services that are down fail before they ask for the secret, or abort with 906.
        if not self._sasl_sent or numeric == "906":
            self._emit(HangUp(Problem("chat.sasl_unavailable", {"reason": reason})))
            return
        code = "chat.wrong_password" if failed == "PLAIN" else "chat.wrong_certificate"
        self._emit(HangUp(Problem(code, {"account": self.account, "reason": reason})))

    def _try_another_nick(self, numeric: str, reason: str) -> None:
        nick = self._settings.nick
        if numeric == "432" and not self._nick_attempts:
            self.may_regain_nick = False
            self._emit(Notable(Problem("chat.nick_refused", {"nick": nick, "reason": reason})))
        self._nick_attempts += 1
        if self._nick_attempts > MAX_NICK_ATTEMPTS:
            self._emit(HangUp(Problem("chat.no_nick_accepted", {"nick": nick, "reason": reason})))
        elif self._nick_attempts == 1:
            self._send("NICK", f"{nick}_")
        else:
            suffix = str(self._nick_attempts)
            self._send("NICK", nick[: SHORT_NICK - len(suffix)] + suffix)

    def _identify(self, our_nick: str) -> None:
        if not self._nickserv_is_service:
            self.awaiting_nickserv = False
            self._emit(Notable(Problem("chat.no_services")))
        elif not self._password_sent:
            self._password_sent = True
            words = [self.account, self._settings.password or ""]
            if our_nick.lower() == self.account.lower():
                del words[0]  # the form that all services take
            elif self._is_oftc:
                words.reverse()
                self.may_regain_nick = False  # it names us after the account; a NICK signs us out
            self._send("PRIVMSG", "NickServ", " ".join(["IDENTIFY", *words]))


def _is_from_nickserv(line: Line) -> bool:
    return bool(line.source) and line.hostmask.nickname.lower() == "nickserv"
