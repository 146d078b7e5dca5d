"""SQLite: the journal that the supervisor writes and the queries that clients read."""
