"""Each kind of search in a large store, on either database."""

from benchmarks.measure import percentile, timed
from benchmarks.report import alone
from feedhost.actions import search
from feedhost.room import CONSOLE_ROOM
from feedhost.store.announcing import subscriptions

EACH = 40


def queries_by_kind(words, feed_names, chance):
    """`words` is the vocabulary, commonest first."""

    def common():
        return chance.choice(words[:20])

    def rare():
        return chance.choice(words[2000:20000])

    def usual():
        return words[int(20_000 ** chance.random())]

    kinds = {
        "a common word": common,
        "a rare word": rare,
        "a common and a rare word": lambda: f"{common()} {rare()}",
        "three words": lambda: f"{usual()} {usual()} {usual()}",
        "either word": lambda: f"{usual()} OR {usual()}",
        "a phrase of common words": lambda: f'"{common()} {common()}"',
        "a phrase of any words": lambda: f'"{usual()} {usual()}"',
        "a prefix": lambda: f"{usual()[:4]}*",
        "a word without another": lambda: f"{usual()} -{usual()}",
        "only a negation": lambda: f"-{usual()}",
        "a field": lambda: f"title:{usual()}",
        "one small feed": lambda: f"feed:{chance.choice(feed_names)} {usual()}",
    }
    return {kind: [make() for _ in range(EACH)] for kind, make in kinds.items()}


def draw_queries(database, words, chance):
    with database.read() as conn:
        names = [each.name for each in subscriptions.in_room(conn, CONSOLE_ROOM)]
    return queries_by_kind(words, names, chance)


def time_searches(database, by_kind):
    def find(query):
        with database.read() as conn:
            search.hits(conn, CONSOLE_ROOM, search.search(conn, CONSOLE_ROOM, query, 20))

    for kind, queries in by_kind.items():
        times = [timed(lambda query=query: find(query)) for query in queries]
        alone(f"Search in them, {kind}, p95", percentile(times, 0.95), most=0.1)
