"""The running parts that actions work with."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from feedhost.config import Config
    from feedhost.config.home import Home
    from feedhost.delivery.networks import Networks
    from feedhost.plugin_host.registry import Registry
    from feedhost.polling.fetching import Fetcher
    from feedhost.polling.poller import Poller
    from feedhost.reactor import Reactor
    from feedhost.store.engine.threads import Store
    from feedhost.updates.installer import Installer


@dataclass
class Core:
    reactor: "Reactor"
    home: "Home"
    config: "Config"  # replaced on SIGHUP, so read it when it is needed
    store: "Store"
    plugins: "Registry"
    fetcher: "Fetcher"
    poller: "Poller"
    networks: "Networks"  # on none, unless this is the daemon
    installer: "Installer"

    def now(self) -> float:
        return float(self.reactor.seconds())
