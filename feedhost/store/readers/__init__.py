"""Web users, what they have read, and their mixes."""
