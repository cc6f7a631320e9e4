"""The way of a line, from the outbox to its room."""
