"""The way of an item, from the schedule to the outbox."""
