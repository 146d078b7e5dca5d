"""Copies ignored files, such as `.env`, from the user's checkout into a worktree. No checkpoint holds them."""

import filecmp
import os
import tempfile
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from ..system.git import git
from . import git_queries
from .copy_plan import CopyPlan, repointed_content
from .files import read_if_exists, write
from .folders import blocking_parent, files_under
from .repository import Repository


class Copies:
    """The paths that are copies. The list is kept in the job's folder."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._list = os.path.join(os.fsencode(repository.job.folder), b"copies")
        self.paths = set((read_if_exists(self._list) or b"").split(b"\0")[:-1])

    def make(self, patterns: Sequence[str]) -> list[bytes]:
        """Copy the matching files that the worktree lacks, and return all the copies that it has."""
        root, checkout = self._repository.root, os.fsencode(self._repository.job.repo) + b"/"
        plan = CopyPlan(checkout, root, find(checkout, patterns))
        new = {path for path in plan.originals if is_vacant(root, path)}
        if new:
            new -= {entry.path for entry in self._repository.index.entries()}
        self.paths |= new
        self._save()  # first, so that no copy is ever there without being known as one
        for path in new:
            plan.copy(path)
        return sorted(path for path in self.paths if os.path.lexists(root + path))

    def release(self, paths: Iterable[bytes]) -> None:
        """Stop counting these paths as copies: they now hold the job's own files."""
        if taken := self.paths.intersection(paths):
            self.paths -= taken
            self._save()

    def _save(self) -> None:
        write(self._list + b".new", b"".join(path + b"\0" for path in self.paths))
        os.replace(self._list + b".new", self._list)


def find(checkout: bytes, patterns: Sequence[str]) -> set[bytes]:
    """Return the checkout's ignored files that match the patterns, or its .worktreeinclude."""
    included = (read_if_exists(checkout + b".worktreeinclude") or b"").removeprefix(b"\xef\xbb\xbf")
    rules = [*map(os.fsencode, patterns), *included.splitlines()]
    if not rules:
        return set()
    ignored = [
        path for path, kind in git_queries.status(checkout, "--ignored=matching").items() if kind == b"!!"
    ]
    if not ignored:
        return set()
    with tempfile.TemporaryDirectory() as name:
        # An empty repository that ignores just these patterns lets git do the matching.
        matcher = os.fsencode(name)
        git(matcher, "init", "--template=")
        write(matcher + b"/rules", b"\n".join(rules))
        setting = f"core.excludesFile={name}/rules"
        matched = git_queries.ignored(matcher, ignored, setting)
        folders = [path[:-1] for path in ignored if path.endswith(b"/")]
        entered = [path for path in folders if _is_wanted(checkout, path, rules, path + b"/" in matched)]
        inside = [
            path for top in entered for path in files_under(checkout, top) if b".git" not in path.split(b"/")
        ]
        matched |= git_queries.ignored(matcher, inside, setting)
    return {path for path in matched if os.path.isfile(checkout + path) or os.path.islink(checkout + path)}


def _is_wanted(checkout: bytes, folder: bytes, rules: list[bytes], matched: bool) -> bool:
    """Return whether to look inside an ignored folder: only if a pattern names it."""
    name = os.path.basename(folder)
    steps = [rule.strip().split(b"/") for rule in rules if not rule.startswith((b"!", b"#"))]
    if os.path.exists(checkout + folder + b"/pyvenv.cfg"):  # `.env*` does not mean a virtual environment
        return any(name in parts for parts in steps)
    return matched or any(
        part.strip(b"*") and fnmatchcase(name, part) for parts in steps for part in parts[:-1]
    )


def is_vacant(root: bytes, path: bytes) -> bool:
    """Return whether a copy would neither replace anything nor go through a link."""
    return not blocking_parent(root, path) and not os.path.lexists(root + path)


def is_changed(checkout: bytes, root: bytes, path: bytes) -> bool:
    """Return whether a copy is a file that differs from what copying it now would give."""
    ours, theirs = root + path, checkout + path
    if os.path.islink(ours) or not os.path.isfile(ours):
        return False
    if not os.path.isfile(theirs):
        return True
    if repointed := repointed_content(theirs, path, checkout, root):
        # Which of its paths lead to the worktree depends on what the worktree had when it was copied.
        versions = (read_if_exists(ours) or b"", repointed)
        return len({text.replace(root[:-1], checkout[:-1]) for text in versions}) > 1
    return not filecmp.cmp(ours, theirs, shallow=False)
