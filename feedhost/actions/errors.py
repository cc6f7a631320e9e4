"""Refusals that a front end answers in a way of its own, such as with an HTTP status."""

from feedhost.problems import FeedhostError


class NotFound(FeedhostError):
    """It does not exist, or this user may not know that it does."""


class Forbidden(FeedhostError):
    pass
