from hypothesis import example, given, settings
from hypothesis import strategies as st
from sqlalchemy import create_engine

from feedhost.config.duration import DAY, HOUR
from feedhost.store.maintenance.running_time import LONGEST_DOUBT, Recorder
from feedhost.store.schema.feeds import counters
from tests.store.sample import NOW

STEPS = st.lists(
    st.tuples(st.sampled_from(["run", "off", "set"]), st.integers(-500, 500), st.integers(0, 1)),
    max_size=25,
)


@settings(max_examples=60)
@given(STEPS, st.sampled_from([HOUR, 8 * DAY, 30 * DAY]))
@example([("set", 400, 0), ("off", 0, 0), ("run", 4, 0), ("off", 0, 0)], 30 * DAY)
@example([("run", 400, 0), ("set", -400, 0), ("run", 4, 0), ("set", 400, 0)], 30 * DAY)
def test_whatever_two_clocks_do_nothing_goes_early_and_all_goes_in_the_end(steps, age):
    with create_engine("sqlite://").begin() as conn:
        counters.create(conn)
        true_time, errors, daemons, rows = NOW, [0, 0], [Recorder(), Recorder()], []

        def tick():
            for daemon, error in zip(daemons, errors, strict=True):
                history = daemon.record(conn, true_time + error, true_time)
                gone = [made for made, stamp in rows if stamp < history.cutoff(age)]
                assert all(true_time - made >= age for made in gone)
                rows.append((true_time, true_time + error))
            return history

        tick()
        for kind, size, which in steps:
            if kind == "set":
                errors[which] += size * DAY
            else:
                true_time += abs(size) * 6 * HOUR
            if kind == "off":
                daemons = [Recorder(), Recorder()]
            tick()
        errors = [0, 0]
        for _ in range(2):
            true_time += age + 1
            history = tick()
        assert history.cutoff(age) == true_time - age


def test_a_long_retention_waits_only_a_month_and_the_record_stays_small(conn):
    year = 365 * DAY
    for day in range(100):  # on for a day, off for a day
        daemon, now = Recorder(), NOW + 2 * day * DAY
        daemon.record(conn, now, 5)
        history = daemon.record(conn, now + DAY, 5 + DAY)
        assert (history.cutoff(year) > 0) == (history.running >= LONGEST_DOUBT)
    assert history.running == 100 * DAY
    assert history.cutoff(year) == now + DAY - year - LONGEST_DOUBT
    assert len(conn.execute(counters.select()).all()) == 31
