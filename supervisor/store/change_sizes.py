"""The size of each job's change, as last measured. Measuring runs git, which a listing cannot afford."""

from typing import NamedTuple

from .reader import Reader
from .stored_blobs import Statement


class ChangeSize(NamedTuple):
    """All are None until it is measured. The lines stay so if its files cannot be read."""

    files: int | None = None
    added: int | None = None
    removed: int | None = None


def of_all(reader: Reader) -> dict[int, ChangeSize]:
    rows = reader.db.execute("SELECT job, files, added, removed FROM change_sizes")
    return {job: ChangeSize(*size) for job, *size in rows}


def outdated(reader: Reader) -> list[int]:
    """The jobs that a crash or a migration has left without a true size, newest first."""
    sql = """SELECT job FROM jobs LEFT JOIN change_sizes AS size USING (job) WHERE size.step IS NULL
        OR EXISTS (SELECT 1 FROM changes WHERE changes.job = jobs.job AND changes.step > size.step)
        ORDER BY job DESC"""
    return [job for (job,) in reader.db.execute(sql)]


def measure(reader: Reader, job: int) -> Statement:
    """Work the size out, and give the statement that stores it."""
    from . import diffs  # these two run git
    from .change import change_at

    row, change = reader.row(job), change_at(reader, job)
    added, removed = diffs.totals(reader, job, change) or (None, None)
    covered = row.step - 1 if row.state.working else row.step  # a running call's step can still gain changes
    sql = "INSERT OR REPLACE INTO change_sizes SELECT job, ?, ?, ?, ? FROM jobs WHERE job = ?"
    return sql, [(covered, len(change.files), added, removed, job)]
