"""Connections, transactions, threads, signals and locks, on either database."""
