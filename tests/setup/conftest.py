from contextlib import AsyncExitStack

import pytest_twisted

from feedhost.actions.setup import applying, dumping
from feedhost.actions.setup.reading import Refused, SetupFile
from feedhost.actions.setup.references import Secrets
from feedhost.config import Config
from feedhost.config.home import Home
from feedhost.service.wiring import open_core
from feedhost.store.schema import metadata


class Site:
    """One home, with no daemon."""

    def __init__(self, core):
        self.core = core

    def do(self, action, *arguments, **options):
        with self.core.store.database.write() as conn:
            return action(conn, *arguments, **options)

    def dump(self):
        return self.do(dumping.dump, self.core.config, self.core.now())

    def rows(self):
        tables = metadata.tables.values()
        return self.do(lambda conn: {t.name: set(conn.execute(t.select())) for t in tables})

    async def apply(self, text, variables=(), prune=False, dry_run=False):
        content = text if isinstance(text, bytes) else text.encode()
        file = SetupFile("setup.toml", content, Secrets(self.core.home.path, dict(variables)))
        shown = []
        report = await applying.apply(self.core, file, shown.append, prune=prune, dry_run=dry_run)
        assert shown == [report]
        return report

    async def refuses(self, text, variables=(), prune=False):
        """The mistakes, none of which may leave a trace."""
        before = self.rows()
        try:
            await self.apply(text, variables, prune)
        except Refused as refused:
            problems = list(map(str, refused.problems))
        else:
            raise AssertionError("it was accepted")
        assert self.rows() == before
        return problems


@pytest_twisted.async_yield_fixture()
async def new_site(tmp_path_factory):
    from twisted.internet import reactor

    async with AsyncExitStack() as stack:

        async def make(**settings):
            home = Home(tmp_path_factory.mktemp("home"))
            opening = open_core(reactor, home, Config(**settings), daemon=False)
            return Site(await stack.enter_async_context(opening))

        yield make


@pytest_twisted.async_fixture()
async def site(new_site):
    return await new_site()
