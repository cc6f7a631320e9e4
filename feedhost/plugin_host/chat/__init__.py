"""Chat networks that plugins provide."""
