"""Commands that a person waits for."""

from benchmarks.measure import median, run
from benchmarks.programs import PEERS
from benchmarks.report import alone, versus
from tests.servers.process import SHARED

FEEDPARSER = """
import io, sys, feedparser
for path in sys.argv[1:]:
    feedparser.parse(io.BytesIO(open(path, "rb").read()))
"""


def commands(bench):
    ours, reader = bench.filled

    def wall(work, *arguments):
        return median(work(*arguments) for _ in range(bench.repeat * 3)).wall

    alone("`--help`", wall(ours.command, "--help"), most=0.1)
    words = bench.farm.words()
    for label, word in (
        ("common", words[0]),
        ("rare", next(w for w in words[9000:] if w.isascii())),
    ):
        took = wall(ours.search, word)
        alone(f"`search`, a {label} word", took, most=0.4)
        versus("The same, beside a script", took, "reader", wall(reader.search, word), times=None)
    for command in ("feeds", "status", "export"):
        alone(f"`{command}`, 1,000 feeds", wall(ours.command, command))
    alone("`backup`, 1,000 feeds", ours.command("backup", bench.scratch / "backup").wall)

    corpus = SHARED / "corpus" / "real"
    if corpus.exists():
        files = [path for path in sorted(corpus.iterdir()) if path.suffix != ".jsonl"]
        for label, paths, times in (("the real corpus", files, 10), ("one feed", files[:1], 2)):
            theirs = wall(run, PEERS / "python", "-c", FEEDPARSER, *paths)
            took = wall(ours.command, "parse", *paths)
            versus(f"`parse`, {label}, wall", took, "feedparser", theirs, times=times)
            took = wall(ours.command, "parse", "--json", *paths)
            versus(
                "The same with `--json`, which sanitises", took, "feedparser", theirs, times=None
            )
