"""The full-text index on each database, and queries against it."""
