from tests.e2e.conftest import blog, fh, web

__all__ = ["blog", "fh", "web"]
