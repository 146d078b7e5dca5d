"""Everything that decides, records and runs."""
