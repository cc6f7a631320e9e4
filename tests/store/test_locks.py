import pytest
from pytest_twisted import async_yield_fixture, ensureDeferred
from twisted.internet import reactor
from twisted.internet.defer import Deferred
from twisted.internet.task import deferLater

from feedhost.store.engine import lock_holders
from feedhost.store.engine.database import Database, StoreError
from feedhost.store.engine.signals import Topic, signal
from feedhost.store.engine.threads import Store
from feedhost.store.schema.cluster import locks as table

pytestmark = pytest.mark.parametrize("url", ["postgres"], indirect=True)


@async_yield_fixture()
async def stores(home, url):
    pair = [Store(reactor, Database(home, url)) for _ in range(2)]
    yield pair
    for store in pair:
        await store.locks.stop()
        store.close()


async def until(condition):
    while not condition():
        await deferLater(reactor, 0.01)


@ensureDeferred
async def test_holders_take_turns(stores):
    inside, visits = [], []

    async def visit(store):
        for _ in range(10):
            await store.locks.acquire("x")
            inside.append(store)
            await store.write(store.locks.check, "x")
            visits.append(len(inside))
            inside.remove(store)
            store.locks.drop("x")

    for running in [Deferred.fromCoroutine(visit(store)) for store in stores]:
        await running
    assert visits == [1] * 20


@pytest.mark.parametrize("jump", [3600, -3600])
@ensureDeferred
async def test_a_dead_holder_is_replaced_whichever_way_the_clock_went(stores, jump):
    lease = {"name": "x", "holder": "gone", "until": reactor.seconds() + jump}
    await stores[0].write(lambda conn: conn.execute(table.insert(), lease))
    await stores[0].locks.acquire("x")
    assert await stores[1].read(lock_holders.holders, "") == {"x": stores[0].locks.holder}


@ensureDeferred
async def test_a_holder_that_was_replaced_can_write_nothing_and_is_told(stores):
    ours, changes = stores[0].locks, []
    await ours.acquire("x")
    ours.observers.append(lambda: changes.append(ours.holds("x")))
    await stores[1].write(lambda conn: conn.execute(table.update().values(holder="other")))
    with pytest.raises(StoreError, match="taken over"):
        await stores[0].write(ours.check, "x")
    await until(lambda: changes)
    assert changes == [False]
    await stores[1].write(lambda conn: conn.execute(table.delete()))
    await ours.acquire("y")
    assert not ours.holds("x")  # the other has been and gone, so what we read under it is stale


@ensureDeferred
async def test_a_listener_catches_up_after_losing_its_connection(stores):
    heard = []
    stores[0].on(Topic.ROOMS, lambda: heard.append(True))
    stores[0].listen()
    await until(lambda: len(heard) == 1)
    cut = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE query = 'LISTEN feedhost'"
    await stores[1].read(lambda c: c.exec_driver_sql(f"{cut} AND datname = current_database()"))
    await until(lambda: len(heard) == 2)
    await stores[1].write(signal, Topic.ROOMS)
    await until(lambda: len(heard) == 3)
