"""Sends webhooks to the plugin, signed as each forge signs them."""

import hmac
import json
from urllib.parse import urlencode

from feedhost.sdk.testing import FakeHost

SECRET = "s3cret"
FORGES = ["github", "gitea", "forgejo", "gitlab"]


class Forge:
    def __init__(self, secret=SECRET):
        self.host = FakeHost(__file__, {"hooks": {"widget": secret}})

    def send(self, kind, event, payload, *, secret=SECRET, form=False, delivery="1"):
        text = json.dumps(payload).encode()
        body = urlencode({"payload": text}).encode() if form else text
        headers = {f"X-{kind}-Event": event, f"X-{kind}-Delivery": delivery}
        signed = hmac.digest(secret.encode(), body if kind == "github" else text, "sha256").hex()
        if kind in ("gitea", "forgejo"):
            headers |= {"X-GitHub-Event": event, f"X-{kind}-Signature": secret and signed}
        elif secret and kind == "github":
            headers["X-Hub-Signature-256"] = f"sha256={signed}"
        elif secret:
            headers["X-Gitlab-Token"] = secret
        return self.host.request("/widget", body, headers=headers)

    def curl(self, body, token=SECRET, path="/widget"):
        return self.host.request(path, body, headers={"Authorization": f"Bearer {token}"})

    def later(self):
        self.host.restart()
        self.host.module.waiting.emit_due(wait=0)

    @property
    def items(self):
        return self.host.emitted["widget"]

    @property
    def titles(self):
        return [item.title for item in self.items]
