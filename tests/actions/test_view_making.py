"""The limits on what readers can have a plugin fetch."""

