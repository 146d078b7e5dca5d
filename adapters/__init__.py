"""One module per agent protocol. They know nothing of jobs or SQLite."""
