"""Queries for the edits that made a job's files, and for who made them."""

from typing import NamedTuple

from ..core.lineage import contains
from ..protocol.types import Step
from .reader import LATEST, Reader

_COVERED = "(before LIKE '[%' OR after LIKE '[%')"  # a side of the change is a checkpointed file
_BLOB = "CASE WHEN {0} LIKE '[%' THEN json_extract({0}, '$[1]') END"


class FileEdit(NamedTuple):
    """What one step did to one file."""

    step: int
    path: str
    before: str | None  # a blob
    after: str | None
    own: bool  # as opposed to the checkout itself, or a merge of the base


class OpenAttempt(NamedTuple):
    agent: str | None  # None for a set-up, a check or an effect
    first_step: int
    last_step: int | None


def editing_steps(reader: Reader, job: int, at: int) -> list[int]:
    """The steps that made the files as they are at a step, oldest first.

    A rewind is not one: it only brings back the files of its parent, and the lineage goes on there.
    """
    live = reader.lineage(job, at)
    rewinds = {first for first, _ in live if first}
    sql = f"SELECT DISTINCT step FROM changes WHERE job = ? AND step <= ? AND {_COVERED} ORDER BY step"
    steps = (step for (step,) in reader.db.execute(sql, (job, at)))
    return [step for step in steps if contains(live, step) and step not in rewinds]


def file_edits(reader: Reader, job: int, at: int) -> list[FileEdit]:
    """The edits that made the files as they are at a step, oldest first."""
    steps = set(editing_steps(reader, job, at))
    sql = f"""SELECT step, path, {_BLOB.format("before")}, {_BLOB.format("after")}, made_by NOT IN ('base', 'merge')
        FROM changes WHERE job = ? AND {_COVERED} ORDER BY step"""
    return [edit for edit in map(FileEdit._make, reader.db.execute(sql, (job,))) if edit.step in steps]


def attempt_at(reader: Reader, job: int, step: int) -> OpenAttempt | None:
    """The attempt that was under way at a step."""
    sql = """SELECT agent, first_step, last_step FROM attempts WHERE job = :job AND first_step <= :step
        AND (last_step >= :step OR (last_step IS NULL AND NOT inherited))"""
    row = reader.db.execute(sql, {"job": job, "step": step}).fetchone()
    return OpenAttempt(*row) if row else None


def calls_during(reader: Reader, job: int, step: int, attempt: OpenAttempt) -> list[Step] | None:
    """The calls that were running when a step's files changed. None if the attempt shows no calls at all."""
    if not reader.find(job, [(attempt.first_step, attempt.last_step or LATEST)], "kind = 'tool'", most=1):
        return None
    running = "kind IN ('tool', 'effect') AND status != 'denied' AND coalesce(closed >= ?, 1)"
    calls = reader.find(job, [(attempt.first_step, step)], running, [step])
    # A call that passed the barrier is recorded after its files.
    if reader.find(job, [(step - 1, step)], "subkind = 'unheld'"):
        calls += reader.find(job, [(step + 1, step + 1)])
    return calls


def last_message(reader: Reader, job: int, at: int, agent: str) -> Step | None:
    """An agent's last message or thought that leads to a step."""
    where = "kind IN ('message', 'thought') AND agent = ?"
    found = reader.find(job, reader.lineage(job, at), where, [agent], most=1)
    return found[0] if found else None


def checkout_folders(reader: Reader) -> list[str]:
    """Every job's repository and worktree."""
    return [
        folder for (folder,) in reader.db.execute("SELECT repo FROM jobs UNION SELECT worktree FROM jobs")
    ]
