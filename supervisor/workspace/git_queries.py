"""Git queries that carrying, merging and landing share. None changes a file, an index or a ref."""

from typing import NamedTuple

from ..core.checkpoint import GITLINK, File
from ..system.git import IDENTITY, GitError, Where, git, require_recent
from ..system.git import status as git_status
from .errors import WorkspaceError

RAW = ("-r", "-z", "--no-renames", "--ignore-submodules=none")


class OldAndNew(NamedTuple):
    """One path in two trees, with git's modes."""

    old: File | None
    new: File | None


def differences(where: Where, command: str, *args: str) -> dict[bytes, OldAndNew]:
    """Return what `diff-tree` or `diff-index` finds, without any conflicts."""
    fields = git(where, command, *RAW, *args, "--").split(b"\0")
    found: dict[bytes, OldAndNew] = {}
    for row, path in zip(fields[::2], fields[1::2], strict=False):
        old_mode, new_mode, old, new, status = row[1:].decode().split()
        if status != "U":
            found[path] = OldAndNew(_file(old_mode, old), _file(new_mode, new))
    return found


def _file(mode: str, blob: str) -> File | None:
    return File(int(mode, 8), blob) if int(mode, 8) else None


def is_submodule(file: File | None) -> bool:
    return file is not None and file.mode == GITLINK


def status(checkout: Where, *options: str) -> dict[bytes, bytes]:
    """Return git's status of each uncommitted file, without looking inside submodules."""
    return git_status(checkout, "--untracked-files=all", "--ignore-submodules=all", *options)


def ignored(checkout: Where, paths: list[bytes], *settings: str) -> set[bytes]:
    """Return those of the paths that match an ignore rule, whether or not they are tracked."""
    if not paths:
        return set()
    names = b"\0".join(b"./" + path for path in paths)  # a leading colon would be pathspec magic
    command = ("check-ignore", "--no-index", "-z", "--stdin")
    answer = git(checkout, *command, input=names, settings=settings, allow=(1,))
    return {name[2:] for name in answer.split(b"\0")[:-1]}


def as_siblings(where: Where, base: str, ours: str, theirs: str) -> tuple[str, str]:
    """Return two children of `base` with these commits' trees: git merges them from there, whatever the history.

    `merge-tree --merge-base` would need git 2.40, and `git merge` has no such option.
    """

    def child(commit: str, side: str) -> str:
        return (
            git(where, "commit-tree", f"{commit}^{{tree}}", "-p", base, "-m", side, env=IDENTITY)
            .decode()
            .strip()
        )

    return child(ours, "ours"), child(theirs, "theirs")


def preview_merge(where: Where, ours: str, theirs: str) -> tuple[str, list[bytes]]:
    """Return the tree that a merge would give, and its conflicts. No file and no index is touched."""
    require_recent()
    command = ("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs)
    tree, *conflicts = git(where, *command, allow=(1,)).split(b"\0")
    if not tree:
        raise GitError(f"git merge-tree: cannot merge {theirs}")
    return tree.decode(), [path for path in conflicts if path]


def signing_options(where: Where) -> list[str]:
    """Return what makes `commit-tree` sign as the user's `git commit` would."""
    values = git(where, "config", "--type=bool", "--get-all", "commit.gpgSign").split()
    return ["--gpg-sign"] if values[-2:-1] == [b"true"] else []  # the last is our own `false`


def require_identity(where: Where) -> None:
    """Refuse if git has no name and email to commit with."""
    try:
        git(where, "var", "GIT_AUTHOR_IDENT")
        git(where, "var", "GIT_COMMITTER_IDENT")
    except GitError as error:
        raise WorkspaceError(
            "git does not know who you are: set user.name and user.email with `git config`, then try again"
        ) from error
