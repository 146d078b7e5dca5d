"""The queries behind `stats` and `compare`. They leave out what a job inherited from a source or a bundle."""

import time
from typing import NamedTuple

from ..core.lineage import undone
from .reader import Reader


class AttemptRow(NamedTuple):
    stage: str
    agent: str | None
    model: str | None
    first_step: int
    last_step: int | None
    outcome: str | None
    failure: str | None
    origin: str | None
    seconds: float | None
    cost_usd: float | None


class RequestRow(NamedTuple):
    step: int
    about: str
    stage: str
    state: str
    author: str | None  # of the answer
    answered_step: int | None
    answered_at: float | None


class SwapRow(NamedTuple):
    at: float
    step: int
    by_person: bool  # or else by a fallback
    cause: str | None  # the failure that brought in a fallback


def counted_jobs(reader: Reader, task_class: str | None, agent: str | None) -> list[int]:
    """The jobs of a class in which an agent worked. None stands for any.

    An imported job, whose old attempts have `inherited` 2, counts once an agent has worked on it here.
    """
    sql = """SELECT job FROM jobs WHERE (:class IS NULL OR class = :class) AND (:agent IS NULL OR job IN (
        SELECT job FROM attempts WHERE agent = :agent COLLATE NOCASE AND NOT inherited))
        AND (NOT EXISTS (SELECT 1 FROM attempts a WHERE a.job = jobs.job AND inherited > 1)
            OR EXISTS (SELECT 1 FROM attempts a WHERE a.job = jobs.job AND agent IS NOT NULL AND NOT inherited))
        ORDER BY job"""
    return [job for (job,) in reader.db.execute(sql, {"class": task_class, "agent": agent})]


def has_lost(reader: Reader, job: int) -> bool:
    """Whether another try at the same work, a fork or a racer, has been kept. One that landed may since be removed."""
    sql = """SELECT 1 FROM jobs WHERE ledger = :ledger AND job != :job
            AND json_extract(standing, '$.status') != 'cancelled'
        UNION ALL SELECT 1 FROM links JOIN landings ON landings.job = other
            WHERE links.job = :job AND kind IN ('fork', 'race')"""
    return bool(reader.db.execute(sql, {"job": job, "ledger": reader.row(job).ledger}).fetchone())


def attempts(reader: Reader, job: int) -> list[AttemptRow]:
    """A job's attempts, oldest first."""
    sql = f"SELECT {', '.join(AttemptRow._fields)} FROM attempts WHERE job = ? AND NOT inherited ORDER BY first_step"
    return [AttemptRow(*row) for row in reader.db.execute(sql, (job,))]


def requests(reader: Reader, job: int, since: float) -> list[RequestRow]:
    """A job's requests, oldest first, but for those that were answered before that time."""
    sql = f"""SELECT {", ".join(RequestRow._fields)} FROM requests
        WHERE job = ? AND NOT inherited AND coalesce(answered_at >= ?, 1) ORDER BY step"""
    return [RequestRow(*row) for row in reader.db.execute(sql, (job, since))]


def swaps(reader: Reader, job: int, since: float) -> list[SwapRow]:
    """A job's changes of agent, from that time on."""
    sql = """SELECT at, step, subkind = 'swap', cause FROM steps INDEXED BY steps_by_kind
        WHERE job = ? AND kind = 'control' AND subkind IN ('swap', 'fallback') AND at >= ?"""
    rows = reader.db.execute(sql, (job, since))
    return [SwapRow(at, step, bool(by_person), cause) for at, step, by_person, cause in rows]


def corrections(reader: Reader, job: int) -> dict[float, int]:
    """The steps at which a person gave feedback, rewound or edited by hand, by their time."""
    sql = """
        SELECT at, step FROM notes JOIN steps USING (job, step)
            WHERE job = :job AND person AND notes.kind = 'feedback' AND author != 'outlast'
        UNION ALL SELECT at, step FROM steps INDEXED BY rewinds WHERE job = :job AND parent IS NOT NULL
        UNION ALL SELECT at, step FROM steps INDEXED BY steps_by_kind
            WHERE job = :job AND kind = 'files' AND agent IS NULL AND NOT EXISTS (
                SELECT 1 FROM attempts WHERE job = :job AND NOT inherited
                    AND step BETWEEN first_step AND coalesce(last_step, step))"""
    return dict(map(tuple, reader.db.execute(sql, {"job": job})))


def rewound_agents(reader: Reader, job: int, since: float) -> set[str]:
    """The agents that have had a call or an edit undone. A swap at the latest step undoes only its own stop."""
    sql = """SELECT DISTINCT agent FROM steps
        WHERE job = ? AND step BETWEEN ? AND ? AND kind IN ('tool', 'files') AND at >= ?"""
    spans = undone(reader.lineage(job))
    return {agent for span in spans for (agent,) in reader.db.execute(sql, (job, *span, since))}


def seconds_worked(reader: Reader, job: int, after: int) -> float:
    """How long a job's attempts have worked since a step. Of one that was under way then, only the rest counts."""
    sql = """SELECT attempts.seconds, ended_at, at FROM attempts JOIN steps USING (job)
        WHERE job = :job AND NOT inherited AND coalesce(last_step > :after, 1) AND step = max(first_step, :after)"""
    now = time.time() if reader.supervised else reader.row(job).updated_at
    rows = reader.db.execute(sql, {"job": job, "after": after})
    return sum(min(seconds or 0, ended - start) if ended else now - start for seconds, ended, start in rows)
