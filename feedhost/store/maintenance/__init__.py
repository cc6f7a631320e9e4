"""Backups, upgrades and pruning."""
