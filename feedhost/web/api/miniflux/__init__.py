"""Miniflux's API, at /v1."""
