"""Git's own merge and search for renames, on a few files that need be in no repository."""

import os
import tempfile
from collections.abc import Generator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from .git import git, read_objects

Tree = Mapping[bytes, tuple[int, bytes]]  # each path's mode and content

# The result must not depend on a person's merge drivers, and no file is to move unless one side moved it.
SETTINGS = (f"core.attributesFile={os.devnull}", "merge.renames=true", "merge.directoryRenames=false")


class Merged(NamedTuple):
    tree: Tree  # with what git leaves of any conflicts
    conflicts: list[bytes]


def merge(base: Tree, ours: Tree, theirs: Tree, *, keep_both: bool = False) -> Merged:
    """With `keep_both`, lines that conflict are no conflict: ours are followed by theirs."""
    with _repository([base, ours, theirs]) as folder:
        if keep_both:
            Path(folder, ".git/info").mkdir()
            Path(folder, ".git/info/attributes").write_text("* merge=union\n")
        words = ("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", "tree-1", "tree-2")
        tree, *conflicts = _git(folder, *words, allow=(1,)).split(b"\0")[:-1]
        entries = [
            line.split(b"\t", 1) for line in _git(folder, "ls-tree", "-r", "-z", tree).split(b"\0")[:-1]
        ]
        files = {path: facts.decode().split() for facts, path in entries}
        contents = dict(read_objects(folder, {blob for _, _, blob in files.values()}))
        return Merged(
            {path: (int(mode, 8), contents[blob] or b"") for path, (mode, _, blob) in files.items()},
            conflicts,
        )


def renames(old: Tree, new: Tree) -> dict[bytes, bytes]:
    """The old name of each file that was renamed, by its new one."""
    with _repository([old, new]) as folder:
        words = ("diff-tree", "-r", "-M", "-z", "--name-status", "--diff-filter=R", "tree-0", "tree-1")
        fields = _git(folder, *words).split(b"\0")[:-1]
    return dict(zip(fields[2::3], fields[1::3], strict=True))


@contextmanager
def _repository(trees: Sequence[Tree]) -> Generator[str]:
    """A scratch repository with a branch `tree-N` for each tree. The first is the parent of the others."""
    script: list[bytes] = []
    for number, tree in enumerate(trees):
        script.append(b"commit refs/heads/tree-%d\ncommitter <> 0 +0000\ndata 0\n" % number)
        if number:
            script.append(b"from refs/heads/tree-0\ndeleteall\n")
        for path, (mode, content) in tree.items():
            quoted = b"".join(b"\\%03o" % byte for byte in path)
            script += [b'M %o inline "%s"\ndata %d\n' % (mode, quoted, len(content)), content, b"\n"]
    with tempfile.TemporaryDirectory() as folder:
        git(folder, "init", "--template=")
        git(folder, "fast-import", "--quiet", input=b"".join(script), settings=["core.ignoreCase=false"])
        yield folder


def _git(folder: str, *words: str | bytes, allow: Sequence[int] = ()) -> bytes:
    return git(folder, *words, settings=SETTINGS, allow=allow)
