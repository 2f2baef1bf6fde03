"""Finding entries, and what became of those that were shown."""
