"""Queries for the links between jobs."""

from ..protocol.insight import JobStep
from .reader import Reader


def forked_from(reader: Reader, job: int) -> JobStep | None:
    """A fork's source, which may since have been removed, and the last step that is a copy of the source's."""
    row = reader.db.execute(
        "SELECT other, step FROM links WHERE job = ? AND kind = 'fork'", (job,)
    ).fetchone()
    return JobStep(*row) if row else None


def parents_taken(reader: Reader, job: int) -> dict[int, int | None]:
    """The jobs that it comes after and whose work it has, each with the step at which it took that."""
    sql = "SELECT other, step FROM links WHERE job = ? AND kind = 'after' AND step NOT NULL"
    return dict(reader.db.execute(sql, (job,)).fetchall())


def racers(reader: Reader, job: int) -> list[int]:
    """The other jobs of its race."""
    row = reader.db.execute("SELECT other FROM links WHERE job = ? AND kind = 'race'", (job,)).fetchone()
    first = row[0] if row else job
    later = reader.db.execute("SELECT job FROM links WHERE other = ? AND kind = 'race'", (first,))
    return [other for other in (first, *(each for (each,) in later)) if other != job]


def copied_steps(reader: Reader, job: int) -> int:
    """How many of a job's first steps are copies of another's. An imported fork has them too, but no link."""
    sql = """SELECT coalesce(max(step), 0) FROM steps INDEXED BY steps_by_kind
        WHERE job = ? AND kind = 'control' AND subkind = 'fork'"""
    return reader.db.execute(sql, (job,)).fetchone()[0]
