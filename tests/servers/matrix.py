"""Synapse with its own rate limits, and people who use it through matrix-nio."""

import asyncio
import secrets
import threading
import time
from base64 import b64encode
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import nio
import urllib3

from tests.servers.chat import ChatServer
from tests.servers.process import ServerProcess, free_port, require, wait_for

PYTHON = Path(__file__).parents[2] / "build/synapse/bin/python"
PASSWORD = "correct horse battery"
ENCRYPTION = {"type": "m.room.encryption", "content": {"algorithm": "m.megolm.v1.aes-sha2"}}


class Synapse(ChatServer):
    """It allows five logins in all, until it restarts. Registering gives a token without one."""

    def configure(self):
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        seed = b64encode(secrets.token_bytes(32)).decode().rstrip("=")
        (self.folder / "signing.key").write_text(f"ed25519 a_test {seed}\n")
        self.write_config("synapse-log.yaml")
        config = self.write_config("synapse.yaml", PORT=port)
        command = [require(str(PYTHON)), "-m", "synapse.app.homeserver", "-c", config]
        self.processes = [ServerProcess(command, port, self.folder / "synapse.log")]
        self.people = []
        # One for everybody, since nio's key store is not safe across threads.
        self.loop = asyncio.new_event_loop()
        threading.Thread(target=self.loop.run_forever, daemon=True).start()

    def __exit__(self, *_):
        if self.processes:
            self.dismiss()
            self.loop.call_soon_threadsafe(self.loop.stop)
        super().__exit__()

    def account(self, name):
        return Account(self, name)

    def person(self, name, account=None):
        """Unlike IRC's and XMPP's users, they outlast a restart."""
        self.people.append(Person(account or self.account(name)))
        return self.people[-1]

    def dismiss(self):
        while self.people:
            self.people.pop().close()


class Account:
    """A new account, whose name begins with `name`."""

    def __init__(self, server, name):
        self.server, self.token = server, None
        self.localpart = f"{name}{secrets.token_hex(3)}"
        request = {"username": self.localpart, "password": PASSWORD}
        answer = self.call("POST", "register", **request, auth={"type": "m.login.dummy"})
        self.id, self.device = answer["user_id"], answer["device_id"]
        self.token = answer["access_token"]
        self.url = f"matrix://{self.localpart}@localhost"

    def call(self, method, *path, query="", **body):
        url = f"{self.server.url}/_matrix/client/v3/{'/'.join(quote(p, '') for p in path)}?{query}"
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        while True:
            json = None if method == "GET" else body
            response = urllib3.request(method, url, json=json, headers=headers, timeout=60)
            if response.status != 429:
                assert response.status == 200, response.data
                return response.json()
            time.sleep(response.json()["retry_after_ms"] / 1000)

    def devices(self):
        return {each["device_id"] for each in self.call("GET", "devices")["devices"]}


class Said(NamedTuple):
    room: str
    sender: str
    content: dict
    encrypted: bool

    @property
    def text(self):
        return self.content["body"]


class Person:
    """`heard` has what others said, and `unreadable` what could not be decrypted."""

    def __init__(self, account):
        self.account, self.id, self.call = account, account.id, account.call
        self.heard, self.unreadable, self.invitations = [], [], []
        self._run(self._start())

    def _run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self.account.server.loop).result(120)

    async def _start(self):
        server = self.account.server
        config = nio.AsyncClientConfig(max_timeout_retry_wait_time=0.5)
        self.client = nio.AsyncClient(server.url, store_path=str(server.folder), config=config)
        self.client.restore_login(self.id, self.account.device, self.account.token)
        self.client.add_event_callback(self._hear, (nio.RoomMessage, nio.MegolmEvent))
        self.client.add_event_callback(self._invited, nio.InviteMemberEvent)
        await self.client.keys_upload()
        self._syncing = asyncio.create_task(self.client.sync_forever(30_000))

    def _hear(self, room, event):
        if isinstance(event, nio.MegolmEvent):
            self.unreadable.append(event)
        elif event.sender != self.id:
            content = event.source["content"]
            self.heard.append(Said(room.room_id, event.sender, content, event.decrypted))

    def _invited(self, room, event):
        if event.state_key == self.id and room.room_id not in self.invitations:
            self.invitations.append(room.room_id)

    def close(self):
        async def close():
            self._syncing.cancel()
            await asyncio.wait([self._syncing])
            await self.client.close()

        self._run(close())

    def create(self, *, encrypted=False, **options):
        """A room's id. It is public, unless it is direct or has another `preset`."""
        options = {"preset": "private_chat" if "is_direct" in options else "public_chat"} | options
        state = [ENCRYPTION] if encrypted else []
        room = self.call("POST", "createRoom", initial_state=state, **options)["room_id"]
        members = {self.id, *options.get("invite", ())}
        known = self.client.rooms
        wait_for(lambda: room in known and members <= set(known[room].users.copy()), "the room")
        return room

    def alias(self, room):
        alias = f"#News{secrets.token_hex(3)}:localhost"
        self.call("PUT", "directory", "room", alias, room_id=room)
        return alias

    def join(self, room):
        self.call("POST", "join", room)
        self.wait_to_see(room, self.id)

    def present(self, room):
        known = self.client.rooms.get(room)
        return set(known.users.copy()) - set(known.invited_users.copy()) if known else set()

    def wait_to_see(self, room, user):
        wait_for(lambda: user in self.present(room), f"{user} in {room}")

    def set_level(self, room, user, level, **others):
        path = "rooms", room, "state", "m.room.power_levels"
        levels = self.call("GET", *path)
        self.call("PUT", *path, **levels | {"users": levels["users"] | {user: level}} | others)

    def say(self, room, text, **content):
        """Returns the event's id."""

        async def say():
            if self.client.should_query_keys:
                await self.client.keys_query()
            message = {"msgtype": "m.text", "body": text} | content
            return await self.client.room_send(
                room, "m.room.message", message, ignore_unverified_devices=True
            )

        return self._run(say()).event_id

    def new_room_key(self, room):
        async def rotate():
            self.client.invalidate_outbound_session(room)

        self._run(rotate())

    def texts(self, room=None):
        return [said.text for said in list(self.heard) if room in (None, said.room)]

    def wait_to_hear(self, fragment, start=0, timeout=60):
        return wait_for(
            lambda: next((said for said in self.heard[start:] if fragment in said.text), None),
            lambda: f"{fragment!r} among {self.texts()}; unreadable: {len(self.unreadable)}",
            timeout,
        )
