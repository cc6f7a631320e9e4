"""The main loop of a plugin's process.

Host and child exchange lines of JSON on descriptors of their own, so a plugin may print freely.
Each side numbers its requests, and the other answers with that number, in any order.
"""

import fcntl
import json
import os
import resource
import signal
import sys
import threading
from contextlib import suppress
from itertools import count
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any

from feedhost.sdk import limits, serialization
from feedhost.sdk.chat import Refused
from feedhost.sdk.dispatch import Dispatcher
from feedhost.sdk.loading import load
from feedhost.sdk.plugin import Link, Plugin
from feedhost.sdk.values import PluginError

if TYPE_CHECKING:
    from feedhost.sdk.refusals import Refusals

FROM_HOST, TO_HOST, LIFELINE = 3, 4, 5
MODULE = "feedhost_plugin"


class Child:
    def __init__(self) -> None:
        self._input = os.fdopen(FROM_HOST, "rb")
        self._output = os.fdopen(TO_HOST, "wb")
        self._writing = threading.Lock()
        self._numbers = count()
        self._waiting: dict[int, SimpleQueue[serialization.Json]] = {}
        self._calls: SimpleQueue[serialization.Json] = SimpleQueue()
        self._idle_workers = threading.Semaphore(0)
        self._current = threading.local()
        self._loaded = threading.Event()
        self._folder = ""
        self._dispatcher = Dispatcher(Plugin())
        self._refusals: Refusals | None = None

    def run(self) -> None:
        first = json.loads(self._input.readline())
        try:
            self._refusals = prepare(first["with"])
        except OSError as error:
            cause = f"it could not be confined: {error.strerror}"
            self._send({"id": first["id"], "error": cause, "fault": "fatal"})
            return
        reader = threading.Thread(target=self._read)
        reader.start()
        self._serve(first)  # Some libraries can only be imported in the main thread.
        reader.join()

    def _read(self) -> None:
        try:
            for line in self._input:
                message = json.loads(line)
                if "request" in message:
                    if not self._idle_workers.acquire(blocking=False):
                        threading.Thread(target=self._work).start()
                    self._calls.put(message)
                else:
                    self._waiting.pop(message["id"]).put(message)
        finally:
            os._exit(1)

    def _work(self) -> None:
        while True:
            self._serve(self._calls.get())
            self._idle_workers.release()

    def _serve(self, message: serialization.Json) -> None:
        try:
            self._answer(message)
        except BaseException:
            os._exit(1)  # The host must not wait for an answer that cannot be sent.

    def _answer(self, message: serialization.Json) -> None:
        number = self._current.call = message["id"]
        if self._refusals:
            self._refusals.forget()
        try:
            self._send({"id": number, "value": self._perform(message["request"], message["with"])})
        except PluginError as error:
            details = {"retry_after": error.retry_after, "refused": isinstance(error, Refused)}
            self._send({"id": number, **self._failure(error, str(error), **details)})
        except MemoryError as error:
            error.__traceback__ = None  # Its frames hold what filled the memory.
            cause = f"it needed more than {limits.MEMORY >> 20} MB of memory"
            self._send({"id": number, "error": cause, "fault": "fatal"})
        except BaseException as error:
            self._send({"id": number, **self._failure(error, self._describe(error), fault="bug")})

    def _failure(self, error: BaseException, text: str, **details: Any) -> serialization.Json:
        if self._refusals:
            if self._refusals.has_lost_resolver():
                return {"error": "the machine's name servers have changed", "fault": "fatal"}
            if (advice := self._refusals.advice(error)) and advice not in text:
                text = f"{text}. {advice}"
        return {"error": text, **details}

    def _perform(self, kind: str, arguments: serialization.Json) -> Any:
        if kind == "load":
            self._folder = arguments["folder"]
            link = Link(self._ask, arguments["settings"], MODULE, arguments["data_folder"])
            self._dispatcher = Dispatcher(load(self._folder, link)[1])
            self._loaded.set()
            return None
        self._loaded.wait()
        return self._dispatcher.perform(kind, arguments)

    def _describe(self, error: BaseException) -> str:
        import traceback

        start = error.__traceback__  # The log takes few lines, so ours are left out.
        while start and not start.tb_frame.f_code.co_filename.startswith(self._folder + os.sep):
            start = start.tb_next
        traceback.print_exception(type(error), error, start or error.__traceback__)
        ours = [
            f" ({os.path.relpath(frame.filename, self._folder)}, line {frame.lineno})"
            for frame in traceback.extract_tb(error.__traceback__)
            if frame.filename.startswith(self._folder + os.sep)
        ]
        where = ours[-1] if ours and not isinstance(error, SyntaxError) else ""
        return f"{type(error).__name__}: {error}{where}"

    def _ask(self, request: str, /, **arguments: Any) -> Any:
        number, call = next(self._numbers), getattr(self._current, "call", None)
        answers = self._waiting[number] = SimpleQueue()
        self._send({"id": number, "request": request, "with": arguments, "call": call})
        answer = answers.get()
        if "error" in answer:
            raise PluginError(answer["error"], retry_after=answer.get("retry_after"))
        return answer["value"]

    def _send(self, message: serialization.Json) -> None:
        line = json.dumps(message, ensure_ascii=False, allow_nan=False).encode(errors="replace")
        if len(line) > limits.MESSAGE:
            raise PluginError(f"a plugin can send at most {limits.MESSAGE >> 20} MB at once")
        with self._writing:
            self._output.write(line + b"\n")
            self._output.flush()


def prepare(first_call: serialization.Json) -> "Refusals | None":
    """Make this process ready for a plugin's code: confined, if the host sent a policy."""
    refusals = None
    if first_call["policy"]:
        from feedhost.sdk.confinement import Policy, confine
        from feedhost.sdk.refusals import Refusals

        policy = Policy(**first_call["policy"])
        refusals = Refusals(policy, confine(policy))
        refusals.watch()
        os.chdir(os.environ["TMPDIR"])
    sys.path[:0] = first_call["libraries"]
    return refusals


def _detach_and_limit() -> None:
    os.setsid()  # Ctrl-C is for the daemon, and what the plugin starts can be ended with it.
    os.chdir("/")
    for descriptor in (FROM_HOST, TO_HOST, LIFELINE):
        os.set_inheritable(descriptor, False)
    # Nothing is ever written to the lifeline. When the daemon dies it closes, and the kernel
    # signals our whole group, even if the interpreter is stuck.
    fcntl.fcntl(LIFELINE, fcntl.F_SETOWN, -os.getpid())
    if sys.platform == "linux":
        fcntl.fcntl(LIFELINE, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(LIFELINE, fcntl.F_SETFL, os.O_ASYNC)
    with suppress(ValueError):  # The operator's own limit is lower.
        resource.setrlimit(resource.RLIMIT_DATA, (limits.MEMORY, limits.MEMORY))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    threading.stack_size(limits.THREAD_STACK)


if __name__ == "__main__":
    _detach_and_limit()
    Child().run()
