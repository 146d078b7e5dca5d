"""The supervisor process, and the client that talks to it."""
