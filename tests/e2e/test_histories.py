"""What one URL served, fetch after fetch, and the titles that its room must see."""

import tomllib
from pathlib import Path

HISTORIES = sorted((Path(__file__).parent / "histories").iterdir())


def test_every_history(fh, web):
    expected = {each: tomllib.loads((each / "expect.toml").read_text()) for each in HISTORIES}

    def serve(history, step):
        fetches = expected[history]["fetches"]
        fetch = fetches[min(step, len(fetches) - 1)]
        if isinstance(fetch, int):
            web.serve(f"/{history.name}", "No.", status=fetch)
        else:
            # The histories share their links, and one story is announced once in a room.
            body = (history / fetch).read_text().replace("town.example", f"{history.name}.example")
            web.serve(f"/{history.name}", body)

    fh.configure(announce={"template": "$feed_name> $title"})
    daemon = fh.start()
    for history in HISTORIES:
        serve(history, 0)
        assert "Subscribed" in daemon.ask(f"subscribe {web.url('/' + history.name)} {history.name}")
    for step in range(1, max(len(each["fetches"]) for each in expected.values())):
        for history in HISTORIES:
            serve(history, step)
        fh("refresh", "--all")
    fh.wait_until_all_is_said()

    for history in HISTORIES:
        prefix = f"{history.name}> "
        titles = [line.removeprefix(prefix) for line in daemon.lines if line.startswith(prefix)]
        assert titles == expected[history]["announced"], history.name
