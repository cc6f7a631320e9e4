"""A user of /v1, through PyPI's client and by bare requests."""

import miniflux
import requests


class App(miniflux.Client):
    def __init__(self, url, account):
        super().__init__(url, account.name, account.token)
        self.url, self.name, self.token = url, account.name, account.token

    def send(self, method, path, body=None, **query):
        headers = {"X-Auth-Token": self.token}
        url = f"{self.url}/v1/{path}"
        return requests.request(method, url, params=query, json=body, headers=headers)

    def titles(self, **query):
        return [each["title"] for each in self.get_entries(**query)["entries"]]

    def ids(self, **query):
        return {each["title"]: each["id"] for each in self.get_entries(**query)["entries"]}
