from tests.plugin_host.instant import clock, store

__all__ = ["clock", "store"]
