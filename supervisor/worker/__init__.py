"""The process that runs one attempt. It never opens the database."""
