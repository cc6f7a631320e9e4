from tests.instant import clock, store

__all__ = ["clock", "store"]
