"""Git and files, for workers: worktrees, checkpoints, restores and commits."""
