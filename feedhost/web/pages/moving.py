"""Moving in from another reader, and out again."""
