"""The difference between two checkpoints, written by git in a scratch repository that borrows the base."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from ..core.checkpoint import Change, Entry, File, path_bytes
from ..core.text import Mask
from ..core.words import Refusal
from ..git import GitError, git
from .reader import Reader


def diff(
    reader: Reader, job: int, start: int, end: int, *, stat: bool = False, paths: Sequence[str] = ()
) -> str:
    """Secrets are masked. The text may still hold characters that a terminal would obey."""
    changes = reader.changes(job, start, end)
    covered = [change for change in changes if not isinstance(change.after, str)]
    lost = [f"# {c.path} is no longer checkpointed: {c.after}\n" for c in changes if isinstance(c.after, str)]
    if not covered:
        return "".join(lost)
    row = reader.row(job)
    try:
        with tempfile.TemporaryDirectory() as scratch:
            _furnish(Path(scratch), row["repo"], len(row["base"]), reader, covered)
            trees = [_tree(scratch, side, covered) for side in ("before", "after")]
            form = "--stat=100" if stat else "--patch"
            text = git(scratch, "diff-tree", "-r", "-M", form, *trees, "--", *paths, env={"GIT_DIR": scratch})
    except (GitError, FileNotFoundError) as error:
        raise Refusal(f"Cannot make the diff ({error}). It needs the repository at {row['repo']}.") from None
    return Mask(os.environ)("".join(lost) + text.decode(errors="backslashreplace"))


def _furnish(scratch: Path, repo: str, digits: int, reader: Reader, changes: list[Change]) -> None:
    git(scratch, "init", "--bare", "--template=", f"--object-format={'sha1' if digits == 40 else 'sha256'}")
    git(scratch, "config", "--file=config", "core.quotePath", "false")
    objects = git(repo, "rev-parse", "--path-format=absolute", "--git-path", "objects")
    (scratch / "objects/info/alternates").write_bytes(objects)
    for blob in {entry.blob for change in changes for entry in change[1:] if isinstance(entry, File)}:
        if data := reader.blob(blob):
            (scratch / "objects" / blob[:2]).mkdir(exist_ok=True)
            (scratch / "objects" / blob[:2] / blob[2:]).write_bytes(data)


def _tree(scratch: str, side: str, changes: list[Change]) -> str:
    entries: list[tuple[str, Entry]] = [(change.path, getattr(change, side)) for change in changes]
    lines = [
        b"%o %s\t%s\0" % (entry.mode, entry.blob.encode(), path_bytes(path))
        for path, entry in entries
        if isinstance(entry, File)
    ]
    env = {"GIT_DIR": scratch, "GIT_INDEX_FILE": f"{scratch}/{side}"}
    git(scratch, "update-index", "-z", "--index-info", input=b"".join(lines), env=env)
    return git(scratch, "write-tree", env=env).decode().strip()
