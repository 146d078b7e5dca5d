"""Turns the paths that a person has typed for `drop` into those of a job's change."""

from collections.abc import Sequence

from ..insight.paths import candidates
from ..protocol.types import Refusal
from .snapshot import Snapshot


def changed_paths(snapshot: Snapshot, job: int, typed: Sequence[str], folder: str) -> tuple[str, ...]:
    """Each is read from `folder` or, if the job has changed nothing there, from the repository's top."""
    changed = [f"/{each.path}/" for each in snapshot.reader.first_and_last(job, snapshot.latest_step(job))]
    found: list[str] = []
    for name in typed:
        meanings = candidates(snapshot.reader, name, folder) if name else []
        if not meanings:
            raise Refusal(
                f"{name!r} is not in job {job}'s repository. Give the path from the repository's top."
            )
        if meanings[0] and "" in meanings:  # `.` in a subfolder must never come to mean every file
            meanings.remove("")
        known = (path for path in meanings if any(each.startswith(f"/{path}/") for each in changed))
        found.append(next(known, meanings[0]))
    return tuple(found)
