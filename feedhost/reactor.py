"""The type of Twisted's reactor, which Twisted describes only in parts."""

from twisted.internet import interfaces


class Reactor(
    interfaces.IReactorCore,
    interfaces.IReactorTime,
    interfaces.IReactorThreads,
    interfaces.IReactorFDSet,
    interfaces.IReactorProcess,
    interfaces.IReactorTCP,
    interfaces.IReactorUNIX,
    interfaces.IReactorSocket,
):
    """All that feedhost asks of the reactor. `seconds()` is Unix time."""
