"""App tokens in Settings."""
