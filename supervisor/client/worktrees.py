"""Which job a folder belongs to."""

from pathlib import Path

from .client import Client


def job_at(client: Client, folder: Path) -> int | None:
    """The job in whose worktree a folder lies. Another state folder's jobs have the same numbers, and do not count."""
    worktrees, real = (client.state_folder / "worktrees").resolve(), folder.resolve()
    if worktrees not in real.parents:
        return None
    number = real.relative_to(worktrees).parts[0].partition("-")[0]
    return int(number) if number.isdecimal() else None
