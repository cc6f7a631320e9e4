from tests.hosting.instant import clock, store

__all__ = ["clock", "store"]
