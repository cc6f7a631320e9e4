"""Logging in through OpenID Connect."""
