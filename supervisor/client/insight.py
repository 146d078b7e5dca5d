"""The clients' door to search, blame, bisect, compare, stats and export.

Each function imports its own machinery, so that a command pays only for the one that it calls.
"""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO

from ..protocol.insight import (
    BisectProgress,
    BisectResult,
    BlamedLine,
    ComparedJob,
    ExportedFile,
    LineHistory,
    Rate,
    SearchHit,
    Statistics,
)
from ..protocol.text import unicode
from ..protocol.types import FACETS, MOST_HITS, ExportFormat, Facet, Refusal, TextFormat
from .client import Client
from .snapshot import Snapshot


def search(
    snapshot: Snapshot,
    text: str,
    *,
    job: int | None = None,
    agent: str | None = None,
    kind: str | None = None,
    file: str | None = None,
    folder: str | None = None,
    most: int = MOST_HITS,
) -> list[SearchHit]:
    """Find the steps that hold all the words. `file` is as typed in `folder`, or else from the repository's top."""
    from ..insight import paths, search

    files = [file] if file is None or folder is None else paths.candidates(snapshot.reader, file, folder)
    if not files:
        raise Refusal(f"{file} is in no job's repository. Give the path from the repository's top.")
    for each in files:
        if hits := search.search(
            snapshot.reader, text, job=job, agent=agent, kind=kind, file=each, most=most
        ):
            return hits
    return []


def locate(snapshot: Snapshot, job: int, typed: str, folder: str, at: int | None) -> tuple[str, int | None]:
    """The path and the line, if any, that PATH[:LINE[:COLUMN]] means to someone in `folder`."""
    from ..insight import blame

    return blame.locate(snapshot.reader, job, typed, folder, at)


def blame_file(snapshot: Snapshot, job: int, path: str, at: int | None) -> list[BlamedLine]:
    from ..insight import blame

    return blame.blame_file(snapshot.reader, job, path, at)


def blame_line(snapshot: Snapshot, job: int, path: str, line: int, at: int | None) -> LineHistory:
    from ..insight import blame

    return blame.blame_line(snapshot.reader, job, path, line, at)


def blame_landed_line(snapshot: Snapshot, typed: str, folder: str) -> LineHistory:
    """For PATH:LINE in the user's checkout."""
    from ..insight import landed_blame

    return landed_blame.blame_line(snapshot.reader, typed, folder)


def bisect(
    client: Client,
    job: int,
    command: Sequence[str],
    *,
    progress: Callable[[BisectProgress], None],
    folder: str | None = None,
    good: int = 0,
    at: int | None = None,
    timeout: float | None = None,
    cancelled: Callable[[], bool] = lambda: False,
) -> BisectResult:
    """Find the step at which a command began to fail. It runs in the scratch checkout's copy of `folder`."""
    from ..insight import bisect, paths

    with client.read() as reader:
        subfolder = paths.from_top(reader, folder) if folder else None
    return bisect.bisect(
        client,
        job,
        command,
        subfolder=subfolder or "",
        good=good,
        at=at,
        timeout=timeout,
        progress=progress,
        cancelled=cancelled,
    )


def failed_command(snapshot: Snapshot, job: int, at: int) -> str:
    """The command to offer for a bisect: this step's if it failed, or else a check that has. Empty if there is none."""
    from ..store import board

    return board.failed_command(snapshot.reader, job, at)


def family(snapshot: Snapshot, job: int) -> list[int]:
    """A job with its source, its forks and theirs, oldest first."""
    from ..insight import compare

    return compare.family(snapshot.reader, job)


def compare(snapshot: Snapshot, jobs: Sequence[int]) -> list[ComparedJob]:
    from ..insight import compare

    return compare.compare(snapshot.reader, jobs)


def stats(
    snapshot: Snapshot,
    *,
    task_class: str | None = None,
    agent: str | None = None,
    by: Collection[Facet] = FACETS,
) -> Statistics:
    from ..insight import stats

    task_class = None if task_class is None else unicode(task_class)
    agent = None if agent is None else unicode(agent)
    return stats.stats(snapshot.reader, task_class=task_class, agent=agent, by=by)


def success_rate(snapshot: Snapshot, task_class: str | None, agent: str) -> Rate:
    """How often an agent has succeeded with a class of task, or with any."""
    from ..insight import stats

    return stats.success_rate(snapshot.reader, task_class, agent)


def export_text(snapshot: Snapshot, job: int, form: TextFormat) -> Iterator[str]:
    """An export in pieces, which must be read while the snapshot is open."""
    from ..insight.export import export

    return export(snapshot.reader, job, form)


def export_bundle(client: Client, job: int, stream: IO[bytes]) -> list[str]:
    """Write a bundle to a stream, and return notices."""
    from ..bundle import writing
    from .edits import record_edits

    record_edits(client, job)
    with client.read() as reader:
        return writing.write_to_stream(reader, job, stream, with_secrets=client.force)


def export_file(client: Client, job: int, form: ExportFormat, path: str, *, replace: bool) -> ExportedFile:
    """Write an export to a file. Without `replace`, a file that is there is a Refusal."""
    notices: list[str] = []
    if form == "bundle":
        from ..bundle import writing
        from .edits import record_edits

        record_edits(client, job)
        with client.read() as reader:
            notices = writing.save(reader, job, Path(path), replace=replace, with_secrets=client.force)
    else:
        with client.snapshot() as snapshot:
            pieces = export_text(snapshot, job, form)
            if replace:
                _replace_file(Path(path), pieces)
            else:
                _create_file(Path(path), pieces)
    return ExportedFile(
        job=job, format=form, path=os.path.abspath(path), text=f"Wrote {path}.", notices=tuple(notices)
    )


def _replace_file(path: Path, pieces: Iterable[str]) -> None:
    """A file that is there is touched only once the whole export has been made."""
    import shutil
    import tempfile

    with tempfile.TemporaryFile() as whole:
        whole.writelines(piece.encode() for piece in pieces)
        whole.seek(0)
        try:
            with path.open("wb") as file:
                shutil.copyfileobj(whole, file)
        except OSError as error:
            raise Refusal(f"Cannot write {path}: {error.strerror}. Give -o another file.") from None


def _create_file(path: Path, pieces: Iterable[str]) -> None:
    try:
        file = path.open("x", encoding="utf-8")
    except OSError as error:
        raise Refusal(f"Cannot make {path}: {error.strerror}. Name another file.") from None
    try:
        with file:
            file.writelines(pieces)
    except Exception:
        path.unlink()
        raise
