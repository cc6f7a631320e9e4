"""Rooms, their subscriptions, and what waits to be said."""
