"""A repository's checkouts. It is known by the git folder that they share, wherever each of them lies."""

import os
from contextlib import suppress
from pathlib import Path

from .git import GitError, git


def common_dir_of(checkout: str) -> str:
    """Return the shared git folder, from files alone: this is asked whenever settings are loaded."""
    folder = Path(checkout, ".git")
    with suppress(OSError):
        if folder.is_file():
            folder = Path(checkout, _first_line(folder).removeprefix("gitdir: "))
        folder /= _first_line(folder / "commondir")
    return os.path.realpath(folder)


def _first_line(path: Path) -> str:
    return os.fsdecode(path.read_bytes()).partition("\n")[0]


def main_folder(checkout: str) -> str:
    """Return the folder that stands for the whole repository: its main checkout, or the bare clone."""
    common_dir = Path(common_dir_of(checkout))
    if common_dir.name == ".git":
        return str(common_dir.parent)
    return str(common_dir) if (common_dir / "worktrees").is_dir() else checkout


def is_gone(checkout: str) -> bool:
    return not os.path.exists(os.path.join(checkout, ".git"))


def top_of(folder: str) -> str:
    """Return the checkout that holds a folder, or else the folder, from files alone."""
    inside = Path(folder)
    return str(next((each for each in (inside, *inside.parents) if not is_gone(str(each))), inside))


def any_checkout(common_dir: str) -> str | None:
    """Return a checkout that the repository still has, the main one if possible."""
    with suppress(GitError, OSError):
        for line in git(common_dir, "worktree", "list", "--porcelain", "-z").split(b"\0"):
            folder = os.fsdecode(line.removeprefix(b"worktree "))
            if line.startswith(b"worktree ") and not is_gone(folder):
                return folder
    return None
