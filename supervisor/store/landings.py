"""Where each job has landed. The row outlives the job, so that those after it still know."""

from collections.abc import Iterable

from .reader import Reader


def commits(reader: Reader, jobs: Iterable[int]) -> dict[int, str]:
    """Of those that have landed, and were not reverted."""
    rows = (
        reader.db.execute("SELECT job, landed FROM landings WHERE job = ?", (job,)).fetchone() for job in jobs
    )
    return dict(filter(None, rows))


def is_on(reader: Reader, job: int, onto: str | None) -> bool:
    return bool(
        reader.db.execute("SELECT 1 FROM landings WHERE job = ? AND onto IS ?", (job, onto)).fetchone()
    )
