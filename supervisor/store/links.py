"""Queries for the links between jobs."""

from ..protocol.insight import JobStep
from .reader import Reader


def forked_from(reader: Reader, job: int) -> JobStep | None:
    """A fork's source, which may since have been removed, and the last step that is a copy of the source's."""
    row = reader.db.execute(
        "SELECT other, step FROM links WHERE job = ? AND kind = 'fork'", (job,)
    ).fetchone()
    return JobStep(*row) if row else None


def parents(reader: Reader, job: int) -> list[int]:
    sql = "SELECT other FROM links WHERE job = ? AND kind = 'after'"
    return [other for (other,) in reader.db.execute(sql, (job,))]


def copied_steps(reader: Reader, job: int) -> int:
    """How many of a job's first steps are copies of another's. An imported fork has them too, but no link."""
    sql = """SELECT coalesce(max(step), 0) FROM steps INDEXED BY steps_by_kind
        WHERE job = ? AND kind = 'control' AND subkind = 'fork'"""
    return reader.db.execute(sql, (job,)).fetchone()[0]
