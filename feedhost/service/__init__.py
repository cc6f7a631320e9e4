"""All the wiring, and the order in which things start and stop."""
