"""The Review view: a job's change, with comments on its lines."""
