"""Our own device's keys: making, publishing and cross-signing them."""

from contextlib import suppress

from vodozemac import Account, Curve25519PublicKey, PreKeyMessage, Session

from feedhost.sdk import Plugin

from .devices import signable
from .homeserver import Json, Rejected
from .records import Records
from .sign_in import Login

OLM, MEGOLM = "m.olm.v1.curve25519-aes-sha2", "m.megolm.v1.aes-sha2"
ONE_TIME_KEY = "signed_curve25519"
ONE_TIME_KEYS = 50


class OwnDevice:
    def __init__(self, plugin: Plugin, login: Login, records: Records) -> None:
        self._plugin, self._login, self._records = plugin, login, records
        self._record = records.get("device")
        is_ours = self._record.get("id") == login.device
        self._account = self._load("account") if is_ours else Account()
        self.identity_key = self._account.curve25519_key.to_base64()
        self.signing_key = self._account.ed25519_key.to_base64()
        self.keys = self._signed(
            {
                "user_id": login.user,
                "device_id": login.device,
                "algorithms": [OLM, MEGOLM],
                "keys": {
                    f"curve25519:{login.device}": self.identity_key,
                    f"ed25519:{login.device}": self.signing_key,
                },
            }
        )
        self.trouble: str | None = None  # why this device cannot encrypt

    def publish(self) -> None:
        server, user, device = self._login.server, self._login.user, self._login.device
        known = server.post("keys", "query", body={"device_keys": {user: []}})
        published = known.get("device_keys", {}).get(user, {}).get(device)
        if not device or (published and published["keys"] != self.keys["keys"]):
            self.trouble = (
                "the access token has no device of its own, so it cannot be used for encryption: "
                "give feedhost a password, or a token that no other client has used"
            )
            self._plugin.log(self.trouble)
            return
        self.save()
        if not published:
            server.post("keys", "upload", body={"device_keys": self.keys})
        with suppress(Rejected):  # a server without cross-signing
            self._cross_sign(known, published or self.keys)

    def top_up(self, batch: Json) -> None:
        """Keep the server in one-time keys, and a fallback key for when they run out."""
        counts = batch.get("device_one_time_keys_count")
        left = ONE_TIME_KEYS if counts is None else counts.get(ONE_TIME_KEY, 0)
        unused = batch.get("device_unused_fallback_key_types", [ONE_TIME_KEY])
        if self.trouble or (left > ONE_TIME_KEYS // 2 and ONE_TIME_KEY in unused):
            return
        # A batch can be older than our last upload.
        counts = self._login.server.post("keys", "upload")["one_time_key_counts"]
        self._account.generate_one_time_keys(max(0, ONE_TIME_KEYS - counts.get(ONE_TIME_KEY, 0)))
        if ONE_TIME_KEY not in unused:
            self._account.generate_fallback_key()  # type: ignore[attr-defined]
        upload = {
            "one_time_keys": self._offers(self._account.one_time_keys, {}),
            "fallback_keys": self._offers(self._account.fallback_key, {"fallback": True}),  # type: ignore[attr-defined]
        }
        # Marked before they are sent, so that no stored state can offer a key for a second time.
        self._account.mark_keys_as_published()
        self.save()
        self._login.server.post("keys", "upload", body=upload)

    def start_session(self, identity_key: str, one_time_key: str) -> Session:
        keys = map(Curve25519PublicKey.from_base64, (identity_key, one_time_key))
        return self._account.create_outbound_session(*keys)

    def accept_session(self, identity_key: str, message: PreKeyMessage) -> tuple[Session, bytes]:
        """This spends a one-time key: `save` once the session is stored."""
        sender = Curve25519PublicKey.from_base64(identity_key)
        return self._account.create_inbound_session(sender, message)

    def save(self) -> None:
        pickle = self._account.pickle(self._login.secret)
        self._record |= {"id": self._login.device, "account": pickle}
        self._records.set("device", self._record)

    def _offers(self, keys: dict[str, Curve25519PublicKey], extra: Json) -> Json:
        # Named after the key, since the account's own counter can go back in a restore.
        texts = [key.to_base64() for key in keys.values()]
        return {f"{ONE_TIME_KEY}:{key[:16]}": self._signed({"key": key} | extra) for key in texts}

    def _cross_sign(self, known: Json, published: Json) -> None:
        """Clients may withhold keys from a device that its account has not signed."""
        server, user = self._login.server, self._login.user
        if "master" not in self._record:
            # An account is the library's only form of a signing key that can be stored.
            for usage in ("master", "self_signing"):
                self._record[usage] = Account().pickle(self._login.secret)
            self.save()
        master, signer = self._load("master"), self._load("self_signing")
        theirs = known.get("master_keys", {}).get(user)
        if theirs is None:
            upload = {
                "master_key": self._public(master, "master"),
                "self_signing_key": self._signed(self._public(signer, "self_signing"), master),
            }
            server.post("keys", "device_signing", "upload", body=upload)
        elif theirs["keys"] != self._public(master, "master")["keys"]:
            if len(published["signatures"][user]) > 1:
                self.keys["signatures"] = {user: published["signatures"][user]}
            else:
                self._plugin.tell_owners(
                    f"Some Matrix clients will not exchange encrypted messages with {user} until "
                    "its device is verified. Sign in to that account with Element, and type: "
                    f"/verify {self._login.device} {self.signing_key}"
                )
            return
        signed = self._signed(self.keys, signer)
        if signed["signatures"][user].keys() - published["signatures"][user].keys():
            server.post("keys", "signatures", "upload", body={user: {self._login.device: signed}})
        self.keys = signed

    def _load(self, name: str) -> Account:
        return Account.from_pickle(self._record[name], self._login.secret)

    def _public(self, key: Account, usage: str) -> Json:
        text = key.ed25519_key.to_base64()
        return {"user_id": self._login.user, "usage": [usage], "keys": {f"ed25519:{text}": text}}

    def _signed(self, value: Json, signer: Account | None = None) -> Json:
        user = self._login.user
        name = signer.ed25519_key.to_base64() if signer else self._login.device
        signature = (signer or self._account).sign(signable(value)).to_base64()
        earlier = value.get("signatures", {}).get(user, {})
        return value | {"signatures": {user: earlier | {f"ed25519:{name}": signature}}}
