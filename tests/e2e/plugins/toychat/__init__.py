import json
import socket
import threading
from itertools import count
from queue import SimpleQueue
from urllib.parse import urlsplit

from feedhost.sdk import Message, Network, Plugin, PluginError, Refused

plugin = Plugin()


@plugin.network("toy", rooms=(r"[A-Z]\w*", "Lobby"), overlap=True)
class Toy(Network):
    def __init__(self, chat):
        super().__init__(chat)
        url = urlsplit(chat.settings.url)
        self.socket = socket.create_connection((url.hostname, url.port))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.numbers, self.answers, self.writing = count(1), {}, threading.Lock()

    def run(self):
        self.send({"number": 0, "login": self.chat.settings.password})
        try:
            for event in map(json.loads, self.socket.makefile()):
                if event.get("to") == 0:
                    self.judge(event)
                    self.chat.connected("bot", account="bot", owners=self.chat.settings.owners)
                elif "to" in event:
                    self.answers.pop(event["to"]).put(event)
                elif "heard" in event:
                    self.chat.heard(Message(**event["heard"]))
                elif "kicked" in event:
                    self.chat.left(event["kicked"], "kicked")
                else:
                    self.chat.invited(event["invited"], event["by"])
        finally:
            for waiting in self.answers.values():
                waiting.put({"lost": True})
        if not self.chat.stopping.is_set():
            raise PluginError("the server hung up")

    def interrupt(self):
        self.socket.shutdown(socket.SHUT_WR)

    def join(self, room, key):
        self.ask(join=room)

    def part(self, room):
        self.ask(part=room)

    def say(self, target, line):
        mentions = [span.text for span in line.spans if span.mention]
        details = {"notice": line.notice, "thread": line.thread, "mentions": mentions}
        self.ask(say=target, text=line.text, id=line.id, **details)

    def ask(self, **request):
        answer = self.answers[number := next(self.numbers)] = SimpleQueue()
        self.send({"number": number, **request})
        self.judge(answer.get(timeout=20))

    def send(self, request):
        with self.writing:
            self.socket.sendall(json.dumps(request).encode() + b"\n")

    def judge(self, answer):
        if "refused" in answer:
            raise Refused(answer["refused"])
        if "wait" in answer or "lost" in answer:
            raise PluginError("not now", retry_after=answer.get("wait"))
