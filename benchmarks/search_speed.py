"""Each kind of search in a large store, on either database."""

from benchmarks.measure import timed
from feedhost.actions import search
from feedhost.store.announcing import subscriptions
from feedhost.store.search.tsvector import SEGMENT

EACH = 20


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


def search_times(database, room, words, chance):
    def find(query):
        with database.read() as conn:
            search.hits(conn, room, search.search(conn, room, query, 20))

    with database.read() as conn:
        names = [each.name for each in subscriptions.in_room(conn, room)]
    return {
        kind: [timed(lambda query=query: find(query)) for query in queries]
        for kind, queries in queries_by_kind(words, names, chance).items()
    }


def copy_words(conn, last, copies):
    """On PostgreSQL: index the copies of items 1 to `last`, whose ids follow on."""
    [definition] = conn.execute("SELECT pg_get_indexdef('words_by_lexemes'::regclass)").fetchone()
    conn.execute("DROP INDEX words_by_lexemes")
    conn.execute(
        "CREATE TEMPORARY TABLE listings AS SELECT item_id, substr(replace("
        "' ' || array_to_string(tsvector_to_array(lexemes), ' '),"
        f" ' ' || item_id / {SEGMENT} || ':', ' #:'), 2) AS listing FROM words"
    )
    for shift in range(last, (copies + 1) * last, last):
        listing = f"replace(listing, '#', ((item_id + {shift}) / {SEGMENT})::text)"
        conn.execute(
            f"INSERT INTO words SELECT item_id + {shift}, feed_id, unlisted,"
            f" array_to_tsvector(string_to_array({listing}, ' ')), body, title, author, tag, link"
            " FROM words JOIN listings USING (item_id) ORDER BY item_id"
        )
    conn.execute("SET maintenance_work_mem = '128MB'")
    conn.execute(definition)
    conn.execute("ANALYZE words")
