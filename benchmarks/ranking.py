"""How high a search puts the one item that somebody has in mind, among the corpus's real items."""

import random
import re
import statistics
from collections import defaultdict
from contextlib import ExitStack, closing
from urllib.parse import quote

from benchmarks.corpus import serve_corpus
from benchmarks.miniflux import MinifluxPeer
from benchmarks.programs import Ours
from benchmarks.report import alone
from benchmarks.visitor import Visitor
from feedhost.actions.search import search
from feedhost.config.home import Home
from feedhost.query.words import fold
from feedhost.room import CONSOLE_ROOM
from feedhost.store.announcing import subscriptions
from feedhost.store.content import items
from feedhost.store.content.packing import plain_text
from feedhost.store.engine.database import Database

QUERIES = 150  # of each kind
LOOKED_AT = 100  # results, which is one page of Miniflux's
# Plain words, which mean the same in both programs' query languages.
_WORD = re.compile(r"[A-Za-z]+")


def words_in(text):
    words = (each.strip('.,:;!?()“”"') for each in text.split())
    return [word.lower() if _WORD.fullmatch(word) else None for word in words]


def some_of(words, count, chance):
    """Any that are not very short, in any order."""
    choices = sorted({word for word in words if word and len(word) > 3})
    return chance.sample(choices, count) if len(choices) >= count else [None]


def run_of(words, count, chance):
    start = chance.randrange(max(len(words) - count, 0) + 1)
    return words[start : start + count] if len(words) >= count else [None]


KINDS = {
    "the whole title": lambda title, body, chance: title or [None],
    "one word of the title": lambda title, body, chance: some_of(title, 1, chance),
    "two words of the title": lambda title, body, chance: some_of(title, 2, chance),
    "two words of the text": lambda title, body, chance: some_of(body, 2, chance),
    "a word of each": lambda title, body, chance: (
        some_of(title, 1, chance) + some_of(body, 1, chance)
    ),
    "a remembered phrase, unquoted": lambda title, body, chance: run_of(body, 3, chance),
}


def known_item_queries(stored, kind, chance):
    """The feed is drawn first, so that no large one has most of the queries."""
    by_feed = defaultdict(list)
    for item in stored:
        by_feed[item.feed_id].append(item)
    feeds, found = list(by_feed), []
    while len(found) < QUERIES:
        item = chance.choice(by_feed[chance.choice(feeds)])
        texts = plain_text(item.entry)
        words = KINDS[kind](words_in(texts["title"]), words_in(texts["body"]), chance)
        if all(words):
            found.append((" ".join(words), identity(item.entry.title)))
    return found


def identity(title):
    """The corpus has some items twice, and either will do."""
    return b" ".join(fold(title or "").split())


def mean_reciprocal_rank(queries, titles_found):
    def reciprocal(query, wanted):
        found = titles_found(query)[:LOOKED_AT]
        return 1 / (found.index(wanted) + 1) if wanted in found else 0

    return statistics.mean(reciprocal(*each) for each in queries)


def ranking(bench):
    with ExitStack() as stack:
        if not (urls := serve_corpus(stack)):
            return
        ours, theirs = Ours(bench.scratch, urls), stack.enter_context(MinifluxPeer(urls))
        ours.cold()
        theirs.cold()
        conn = stack.enter_context(stack.enter_context(closing(Database(Home(ours.data)))).read())
        followed = subscriptions.in_room(conn, CONSOLE_ROOM)
        places = {each.feed_id: urls.index(each.url) for each in followed}
        stored = items.latest(conn, places, 10**6)
        our_titles = {item.id: identity(item.entry.title) for item in stored}
        listed = theirs.sql("SELECT json_object_agg(id, title) FROM entries")
        their_titles = {entry: identity(title) for entry, title in listed.items()}
        visitor = Visitor(theirs.server.port)
        visitor.log_in(theirs.account.name, theirs.account.password, "/")

        def best_first(query):
            ids = search(conn, CONSOLE_ROOM, query, LOOKED_AT)
            return [our_titles[each] for each in ids]

        def titles_first(query):
            titled = search(conn, CONSOLE_ROOM, f"title:({query})", LOOKED_AT, by_relevance=False)
            others = search(conn, CONSOLE_ROOM, query, LOOKED_AT, by_relevance=False)
            return [our_titles[each] for each in dict.fromkeys(titled + others)]

        def miniflux(query):
            """From its page, since its API orders by date."""
            page = visitor.read(f"/search?q={quote(query)}")
            entries = dict.fromkeys(re.findall(r"/search/entry/(\d+)", page))
            return [their_titles[each] for each in entries]

        # In an order that does not depend on which feed was fetched first.
        in_both = set(their_titles.values()) - {b""}
        wanted = [item for item in stored if our_titles[item.id] in in_both]
        wanted.sort(key=lambda item: (places[item.feed_id], item.id))
        alone("Real items that both hold", len(wanted), "")
        for kind in KINDS:
            queries = known_item_queries(wanted, kind, random.Random(f"{bench.seed} {kind}"))
            for name, found in {
                "best first": best_first,
                "titles first, then by date": titles_first,
                "Miniflux": miniflux,
            }.items():
                rank = mean_reciprocal_rank(queries, found)
                alone(f"Mean reciprocal rank, {kind}: {name}", rank, "")
