"""Web users, what they have read, and mixes."""
