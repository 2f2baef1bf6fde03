"""SQLite: experiences, search and embeddings. Knows nothing of the ledger."""
