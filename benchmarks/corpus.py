"""The corpus's real feeds, served on loopback."""

from tests.servers.process import SHARED
from tests.servers.web import WebServer

HOSTS = 20


def serve_corpus(stack):
    """Their addresses, which last as long as the stack. There are none if the corpus is absent."""
    files = sorted(p for p in (SHARED / "corpus" / "real").glob("*") if p.suffix != ".jsonl")
    hosts = [stack.enter_context(WebServer(f"127.0.8.{n + 1}")) for n in range(HOSTS)]
    return [hosts[n % HOSTS].serve(f"/{n}", file.read_bytes()) for n, file in enumerate(files)]
