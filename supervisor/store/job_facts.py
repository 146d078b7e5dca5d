"""What a list says of jobs beyond their own rows. Each query serves a whole listing."""

from collections import Counter
from functools import cached_property

from ..core.lineage import contains
from ..protocol.types import UNATTENDED_AUTHOR
from ..protocol.views import Activity, RequestView
from . import change_sizes, relations, requests
from .reader import Reader

_DENIED = """SELECT job, steps.step FROM jobs CROSS JOIN steps INDEXED BY steps_by_kind USING (job)
    WHERE kind = 'tool' AND status = 'denied'
    UNION ALL SELECT job, step FROM requests
    WHERE about = 'write' AND state = 'rejected'"""
# A note that was taken over from an earlier job lies in no attempt.
_GUESSED = """SELECT job, step FROM notes
    WHERE kind = 'assumption' AND NOT person AND retracted IS NULL
    AND EXISTS (SELECT 1 FROM attempts WHERE attempts.job = notes.job
        AND notes.step BETWEEN first_step AND coalesce(last_step, notes.step))
    UNION ALL SELECT job, step FROM requests
    WHERE about = 'question' AND author = :unattended"""


class JobFacts:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self.sizes = change_sizes.of_all(reader)
        self.relations = relations.of_all(reader)
        self.pending = requests.pending(reader)
        self.requests: dict[int, RequestView] = {
            each.job: each for each in reversed(self.pending)
        }  # the oldest

    @cached_property
    def refusals(self) -> Counter[int]:
        return self._not_undone(_DENIED)

    @cached_property
    def guesses(self) -> Counter[int]:
        return self._not_undone(_GUESSED)

    @cached_property
    def limit_ends(self) -> set[float]:
        """The times at which usage limits reset. A job that sleeps until one of them is waiting for that."""
        sql = "SELECT DISTINCT resets_at FROM attempts WHERE failure = 'rate_limit'"
        return {until for (until,) in self._reader.db.execute(sql)}

    def _not_undone(self, sql: str) -> Counter[int]:
        found = self._reader.db.execute(sql, {"unattended": UNATTENDED_AUTHOR}).fetchall()
        lineages = {job: self._reader.lineage(job) for job in {job for job, _ in found}}
        return Counter(job for job, step in found if contains(lineages[job], step))


def activity(reader: Reader, job: int) -> Activity:
    """The newest call that still runs, or else the latest step."""
    running = """SELECT title, tool, at FROM steps INDEXED BY steps_by_kind
        WHERE job = ? AND kind IN ('tool', 'check', 'effect') AND status = 'running' ORDER BY step DESC LIMIT 1"""
    latest = "SELECT title, tool, NULL FROM steps WHERE job = ? ORDER BY step DESC LIMIT 1"
    return Activity(
        *(reader.db.execute(running, (job,)).fetchone() or reader.db.execute(latest, (job,)).fetchone())
    )


def last_news(reader: Reader, job: int) -> int:
    """The last step that is worth a person's look: an agent's words, a request, or an attempt that ran to its end."""
    sql = """SELECT coalesce(max(step), 0) FROM (
        SELECT max(step) AS step FROM steps INDEXED BY steps_by_kind
            WHERE job = :job AND kind = 'message' AND status = 'ok'
        UNION ALL SELECT max(step) FROM requests WHERE job = :job
        UNION ALL SELECT max(last_step) FROM attempts
            WHERE job = :job AND agent IS NOT NULL AND outcome IN ('passed', 'failed'))"""
    return reader.db.execute(sql, {"job": job}).fetchone()[0]
