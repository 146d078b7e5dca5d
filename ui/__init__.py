"""The command line and the screen. Both are clients and hold no state."""
