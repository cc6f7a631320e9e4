"""The wheels that a release needs on each of a site's platforms and Pythons."""

from collections.abc import Sequence
from pathlib import Path

from feedhost.problems import FeedhostError, Problem
from feedhost.updates.details import SiteSettings
from feedhost.updates.manifest import Release
from feedhost.updates.platforms import PLATFORMS, PYTHONS, Target
from feedhost.updates.resolver import Resolver, Unresolvable
from feedhost.updates.wheels import Wheel, WheelSet


class SiteWheels:
    def __init__(self, settings: SiteSettings, downloads: Path, warnings: list[Problem]) -> None:
        self.files: dict[Wheel, Path] = {}  # what has to be copied to the site
        self._settings = settings
        self._downloads = downloads
        self._warnings = warnings

    def sets_for(self, release: Release, published: Sequence[WheelSet]) -> tuple[WheelSet, ...]:
        """A set that is published never changes, so only those that are lacking are resolved."""
        if not release.details.requires:
            return ()
        resolver = Resolver(release.details.requires, self._downloads)
        sets = {each.target: each for each in published}
        try:
            for platform in self._settings.platforms or PLATFORMS:
                self._fill(sets, platform, resolver, release)
        except FeedhostError as error:
            cause = error.problem
            if isinstance(error, Unresolvable):
                cause = Problem("libraries.or_name_targets", cause=cause)
            raise FeedhostError("libraries.unresolved", name=release.name, cause=cause) from None
        return tuple(sets.values())

    def _fill(
        self, sets: dict[Target, WheelSet], platform: str, resolver: Resolver, release: Release
    ) -> None:
        targets = [Target(platform, python) for python in self._settings.pythons or PYTHONS]
        failures = []
        for target in targets:
            if target not in sets:
                try:
                    found = resolver.resolve(target)
                except Unresolvable as error:
                    failures.append(error)
                else:
                    sets[target] = WheelSet(target, tuple(found))
                    self.files |= found
        # Few libraries have wheels for a Python that is newer than they are, so a Python that the
        # publisher did not name may go without.
        if failures and (self._settings.pythons or len(failures) == len(targets)):
            raise failures[0]
        self._warnings += (
            Problem(
                "libraries.left_out",
                {"name": release.name, "version": release.version},
                failure.problem,
            )
            for failure in failures
        )
