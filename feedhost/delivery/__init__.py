"""Sends lines from the outbox to their rooms."""
