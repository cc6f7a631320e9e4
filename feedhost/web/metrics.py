"""What Prometheus reads. Labels name networks and plugins, and never a feed, a room or a user."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy import Connection, func, select
from twisted.internet.defer import Deferred, TimeoutError

from feedhost import __version__
from feedhost.actions.core import Core
from feedhost.polling.recording import Recorded
from feedhost.problems import FeedhostError
from feedhost.room import Room
from feedhost.store.announcing import outbox
from feedhost.store.content.feeds import ASKED_AND_TAKEN
from feedhost.store.schema.feeds import feeds

LAG_SAMPLE_SECONDS = 0.5
_RESULTS = ("new", "unchanged", "not_modified", "failed")


class Metrics(Collector):
    def __init__(self, core: Core) -> None:
        self._core = core
        self._stored: list[Metric] = []
        self._registry = CollectorRegistry()
        self._registry.register(self)
        ProcessCollector(registry=self._registry)
        ours: dict[str, Any] = {"namespace": "feedhost", "registry": self._registry}
        fetches = Counter("fetches", "Polls that were stored.", ["result"], **ours)
        self._fetches = {result: fetches.labels(result) for result in _RESULTS}
        self._items = Counter("items", "New items that were stored.", **ours)
        self._lateness = Histogram(
            "fetch_lateness_seconds",
            "From when a feed was due until its poll was stored.",
            buckets=(0.1, 0.5, 1, 5, 15, 60, 300, 900, 3600),
            **ours,
        )
        self._lag = Histogram(
            "reactor_lag_seconds",
            "How late a timer fired.",
            buckets=(0.005, 0.025, 0.1, 0.25, 1, 5),
            **ours,
        )
        core.poller.observers.append(self._polled)
        self._sample_lag(None)

    async def text(self, patience: float) -> str:
        """While the database is down, its series are left out and the rest still come."""
        core = self._core
        reading = Deferred.fromCoroutine(core.store.read(_from_database, core.now()))
        try:
            self._stored = await reading.addTimeout(patience, core.reactor)
        except (FeedhostError, TimeoutError):
            self._stored = []
        return generate_latest(self._registry).decode()

    def collect(self) -> Iterator[Metric]:
        yield _gauge("build_info", "The running version.", "version", {__version__: 1})
        answered = bool(self._stored)
        yield GaugeMetricFamily("feedhost_database_up", "Whether the database answered.", answered)
        yield from self._stored
        yield from self._connections()
        yield from self._plugins()

    def _polled(self, poll: Recorded) -> None:
        before, after = poll.before, poll.after
        quiet = "not_modified" if after.unmodified else "unchanged"
        self._fetches["failed" if after.error else "new" if poll.new else quiet].inc()
        self._items.inc(len(poll.new))
        if before.due_at and before.due_at > ASKED_AND_TAKEN and after.fetched_at:
            self._lateness.observe(max(after.fetched_at - before.due_at, 0))

    def _sample_lag(self, expected: float | None) -> None:
        now = self._core.now()
        if expected is not None:
            self._lag.observe(max(now - expected, 0))
        self._core.reactor.callLater(LAG_SAMPLE_SECONDS, self._sample_lag, now + LAG_SAMPLE_SECONDS)

    def _connections(self) -> Iterator[Metric]:
        networks = self._core.networks
        up = {name: networks.is_in(Room.whole_network(name)) for name in self._core.config.chat}
        yield _gauge("network_up", "Whether the chat connection is up.", "network", up)
        wanted, joined = dict.fromkeys(up, 0), dict.fromkeys(up, 0)
        for room in networks.rooms:
            if (network := room.network) in up:
                wanted[network] += 1
                joined[network] += networks.is_in(room)
        yield _gauge("rooms_wanted", "Rooms that feedhost should be in.", "network", wanted)
        yield _gauge("rooms_joined", "Rooms that feedhost is in.", "network", joined)

    def _plugins(self) -> Iterator[Metric]:
        statuses = self._core.plugins.status()
        healthy = {each.name: not each.trouble for each in statuses}
        yield _gauge("plugin_healthy", "0 after a recent crash.", "plugin", healthy)
        running = {each.name: each.running for each in statuses}
        yield _gauge("plugin_running", "Whether it has a process now.", "plugin", running)
        for field in ("calls", "failures", "restarts"):
            family = CounterMetricFamily(
                f"feedhost_plugin_{field}", f"The plugin's {field}.", labels=["plugin"]
            )
            yield _filled(family, ((each.name, getattr(each, field)) for each in statuses))


def _from_database(conn: Connection, now: float) -> list[Metric]:
    counts = select(func.count(), func.count(feeds.c.error)).where(feeds.c.due_at.is_not(None))
    polled, failing = conn.execute(counts).one()
    due = conn.scalar(select(func.count()).where(feeds.c.due_at <= now))
    lines: dict[str, float] = defaultdict(float)
    ages: dict[str, float] = defaultdict(float)
    for room, backlog in outbox.backlogs(conn).items():
        network = room.network
        lines[network] += backlog.lines
        ages[network] = max(ages[network], now - backlog.oldest)
    return [
        GaugeMetricFamily("feedhost_feeds", "Feeds that are being polled.", polled),
        GaugeMetricFamily("feedhost_feeds_failing", "Feeds whose last fetch failed.", failing),
        GaugeMetricFamily("feedhost_feeds_due", "Feeds whose time has come.", due),
        _gauge("outbox_lines", "Lines waiting to be said.", "network", lines),
        _gauge("outbox_age_seconds", "How long the oldest line has waited.", "network", ages),
    ]


def _gauge(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Metric:
    return _filled(GaugeMetricFamily(f"feedhost_{name}", meaning, labels=[label]), values.items())


def _filled(
    family: GaugeMetricFamily | CounterMetricFamily, values: Iterable[tuple[str, float]]
) -> Metric:
    for label, value in values:
        family.add_metric([label], value)
    return family
