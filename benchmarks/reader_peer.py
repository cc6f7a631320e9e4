"""lemon24's reader, with search on. It runs in the peers' environment: DATABASE ACTION ..."""

import os
import sys
from itertools import islice
from pathlib import Path

from reader import make_reader

if roots := os.environ.get("ROOTS"):  # it has no setting for them
    import requests.adapters

    requests.adapters.DEFAULT_CA_BUNDLE_PATH = roots

database, action, *rest = sys.argv[1:]
reader = make_reader(database, search_enabled=True)
if action == "import":
    for url in Path(rest[0]).read_text().split():
        reader.add_feed(url)
if action in ("import", "update"):
    reader.update_feeds(scheduled=False, workers=8)
    reader.update_search()
elif action == "search":
    print(list(islice(reader.search_entries(rest[0], limit=20), 20)))
elif action == "count":
    print(reader.get_entry_counts().total)
reader.close()
