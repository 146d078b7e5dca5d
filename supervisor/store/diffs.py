"""The difference between two checkpoints, written by git in a scratch repository that borrows the base."""

import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ..core.change import JobChange
from ..core.checkpoint import Change, Entry, File, path_bytes, path_text
from ..protocol.text import headline
from ..protocol.types import LeftOut, Refusal, checkpoints_gone
from ..protocol.views import LineCounts
from ..system import blobs
from ..system.git import GitError, git, read_objects
from ..system.scratch_repository import ScratchRepository
from ..system.secrets import Mask, stored_variables
from .reader import Reader

LONGEST_SHOWN = 20_000_000  # bytes of a file; a longer one is shown as a binary one is

_totals: dict[str, tuple[int, int]] = {}  # the last, by its digest: the screen asks at every step


def diff(reader: Reader, job: int, start: int, end: int) -> str:
    return render(reader, job, reader.changes(job, start, end))


def left_out_lines(left_out: Sequence[LeftOut]) -> str:
    """What stands above a whole change's diff. `git apply` passes over it."""
    return "".join(f"# cannot land: {headline(str(each), 4200)}\n" for each in left_out)


def render(
    reader: Reader, job: int, changes: Sequence[Change], *, stat: bool = False, paths: Sequence[str] = ()
) -> str:
    """The changes as a diff. Secrets are masked, but it may still hold characters that a terminal would obey."""
    covered = [change for change in changes if not isinstance(change.after, str)]
    lost = [f"# {c.path} is no longer checkpointed: {c.after}\n" for c in changes if isinstance(c.after, str)]
    if not covered:
        return "".join(lost)
    if (state := reader.row(job).state).checkpoints_freed:  # the step or request round it can still be shown
        return f"# {checkpoints_gone(job, state.landed)}\n"
    text = compare(reader, job, covered, "--stat=100" if stat else "--patch", paths)
    return mask(reader, job)("".join(lost) + text.decode(errors="backslashreplace"))


def counts(reader: Reader, job: int, changes: Sequence[Change]) -> list[LineCounts]:
    """How many lines are added to each file, and removed."""
    covered = [change for change in changes if not isinstance(change.after, str)]
    listing = compare(reader, job, covered, "--numstat -z") if covered else b""
    return [
        LineCounts(path_text(path), int(added) if added else None, int(removed) if removed else None)
        for added, removed, path in re.findall(rb"(\d*)-?\t(\d*)-?\t(?:\0[^\0]+\0)?([^\0]+)\0", listing)
    ]


def totals(reader: Reader, job: int, change: JobChange) -> tuple[int, int] | None:
    """The lines that a change adds and removes. None if its files can no longer be read."""
    if reader.row(job).state.checkpoints_freed:
        return None
    if not (known := _totals.get(change.digest)):  # once: another thread may clear it
        try:
            found = counts(reader, job, change.files)
        except Refusal:
            return None
        _totals.clear()
        known = _totals[change.digest] = (
            sum(each.added or 0 for each in found),
            sum(each.removed or 0 for each in found),
        )
    return known


def contents(reader: Reader, job: int, wanted: Iterable[str]) -> Iterator[tuple[str, bytes]]:
    """Blobs of a job's checkpoints, in any order: from the store, or else from the base commit."""
    reader.require_checkpoints(job)
    repo, in_base = reader.row(job).repo, list[str]()
    for blob in wanted:
        if data := reader.blob(blob):
            yield blob, blobs.unpack(data)
        else:
            in_base.append(blob)
    if not in_base:
        return
    for blob, content in read_objects(repo, in_base):
        if content is None:
            raise Refusal(f"Job {job} has lost the blob {blob}. `outlast verify` says more.")
        yield blob, content


def mask(reader: Reader, job: int) -> Mask:
    """The mask for showing a job's files, which are stored with their secrets."""
    row = reader.row(job)
    return Mask(os.environ, *stored_variables(Path(row.repo), Path(row.worktree)))


def compare(
    reader: Reader, job: int, changes: Sequence[Change], form: str, paths: Sequence[str] = ()
) -> bytes:
    """What `git diff-tree` prints, with the options in `form`. It is not masked."""
    reader.require_checkpoints(job)
    row = reader.row(job)
    try:
        with tempfile.TemporaryDirectory() as scratch:
            repository = ScratchRepository(Path(scratch), row.repo, blobs.algorithm_of(row.base))
            before = _files((change.path, change.before) for change in changes)
            after = _files((change.path, change.after) for change in changes)
            for blob in {blob for *_, blob in (*before, *after)}:
                if packed := reader.blob(blob):
                    repository.add_object(blob, packed)
            trees = repository.add_tree(before), repository.add_tree(after)
            words = ["diff-tree", "-r", "-M", *form.split(), *trees, "--", *paths]
            return git(
                scratch, *words, env={"GIT_DIR": scratch}, settings=[f"core.bigFileThreshold={LONGEST_SHOWN}"]
            )
    except (GitError, FileNotFoundError) as error:
        raise Refusal(f"Cannot make the diff ({error}). It needs the repository at {row.repo}.") from None


def _files(side: Iterable[tuple[str, Entry]]) -> list[tuple[bytes, int, str]]:
    return [(path_bytes(path), entry.mode, entry.blob) for path, entry in side if isinstance(entry, File)]
