"""Installed plugins, their state and their queues."""
