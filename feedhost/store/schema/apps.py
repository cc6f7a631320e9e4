"""Tokens with which apps log in."""
