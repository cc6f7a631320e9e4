"""`apply` and `dump` of 500 rooms and 5,000 subscriptions."""

import random

from benchmarks.measure import median
from benchmarks.programs import Ours
from benchmarks.report import alone

FEEDS_IN_A_ROOM = 10


def setup_text(seed, rooms, feeds):
    dice, followers, tables = random.Random(seed), [[] for _ in range(feeds)], []
    for room in range(rooms):
        tables.append(
            f'[rooms."net/#room{room}"]\ntimezone = "Europe/Berlin"\nquiet = "22:00-08:00"\n'
            f'watches = ["word{dice.randrange(1000)} OR CVE*"]\n'
        )
        for at in range(FEEDS_IN_A_ROOM):
            followers[(room * FEEDS_IN_A_ROOM + at) % feeds].append(f"net/#room{room}")
    for feed, names in enumerate(followers):
        query = f'filter = "word{dice.randrange(1000)} -sponsored"\n' * (feed % 3 == 0)
        url = f"https://site{feed}.example/feed.xml"
        tables.append(f'[feeds.feed{feed}]\nurl = "{url}"\nrooms = {names}\n{query}')
    return "\n".join(tables)


def setup_file(bench):
    file = bench.scratch / "setup.toml"
    for feeds in (500, 5000):
        file.write_text(setup_text(bench.seed, 500, feeds))
        homes = [Ours(bench.scratch, []) for _ in range(bench.repeat)]
        first, second = (median(each.command("apply", file) for each in homes) for _ in range(2))
        alone(f"`apply`, 500 rooms, 5,000 subscriptions to {feeds:,} feeds", first.wall, most=3)
        alone("The same again, with nothing to change", second.wall, most=3)
        alone("`dump` of that", median(each.command("dump") for each in homes).wall)
