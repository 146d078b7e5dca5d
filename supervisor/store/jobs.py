"""Queries for jobs, their attempts and their steps, as clients see them."""

import json
import time
from collections.abc import Collection
from dataclasses import replace
from functools import lru_cache

from ..core.available_actions import available_actions
from ..core.checkpoint import GAPS
from ..protocol.types import MOVING, Process, Step
from ..protocol.views import AttemptView, FileGap, JobDetail, JobView, StageView, StepGap, TodoItem
from . import requests
from .change_sizes import ChangeSize
from .job_facts import JobFacts, activity
from .reader import LATEST, Reader
from .relations import Relations
from .rows import JOB_COLUMNS, JobRow, JobState

ORPHANED = "The supervisor is not running. `outlast resume {}` continues."
UNMEASURED, UNRELATED = ChangeSize(), Relations()


def listing(reader: Reader, *, results: bool = True) -> list[JobView]:
    """Every job. Each result is one more read, far from the others on the disk. Without them, `result` is None."""
    rows = reader.db.execute(f"SELECT {JOB_COLUMNS} FROM jobs ORDER BY job").fetchall()
    facts = JobFacts(reader)
    return [_view(reader, row, row.state, facts, results=results) for row in map(JobRow._make, rows)]


def having(reader: Reader, statuses: Collection[str]) -> list[int]:
    """By the stored status, whether or not a supervisor is there to make it true."""
    rows = reader.db.execute("SELECT job, json_extract(standing, '$.status') FROM jobs ORDER BY job")
    return [job for job, status in rows if status in statuses]


def unfinished(reader: Reader) -> list[int]:
    """Those that were moving, or had an attempt held at a request."""
    rows = reader.db.execute("SELECT job FROM jobs WHERE json_extract(standing, '$.working')")
    return sorted({*having(reader, MOVING), *(job for (job,) in rows)})


def limited(reader: Reader) -> dict[str, float]:
    """The agents whose last word, in any job, was a usage limit that has not ended, and when it does."""
    sql = """SELECT agent, resets_at, max(ended_at) FROM attempts
        WHERE NOT inherited AND agent IS NOT NULL AND outcome IN ('passed', 'failed') GROUP BY agent"""
    return {agent: until for agent, until, _ in reader.db.execute(sql) if until and until > time.time()}


def adopter(reader: Reader, conversation: str, since: float) -> int | None:
    """A job that was made from this conversation, at that time or later."""
    sql = "SELECT job FROM jobs WHERE adopted = ? AND created_at >= ?"
    row = reader.db.execute(sql, (conversation, since)).fetchone()
    return row[0] if row else None


def last_id(reader: Reader) -> int:
    """The highest that was ever used."""
    return reader.db.execute(
        "SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'jobs'"
    ).fetchone()[0]


def by_landed_commit(reader: Reader) -> dict[str, list[int]]:
    """The jobs that each commit landed, oldest first. There are several if it is a split job's."""
    sql = """SELECT json_extract(standing, '$.landed') AS landed, job FROM jobs
        WHERE landed NOT NULL ORDER BY job"""
    found: dict[str, list[int]] = {}
    for commit, job in reader.db.execute(sql):
        found.setdefault(commit, []).append(job)
    return found


def summary(reader: Reader, job: int, facts: JobFacts | None = None, *, results: bool = True) -> JobView:
    row = reader.row(job)
    return _view(reader, row, row.state, facts or JobFacts(reader), results=results)


def show(reader: Reader, job: int, at: int | None = None) -> JobDetail:
    """A job with its record, as it stood at a step. None is the latest. `can` and the links are always today's."""
    from ..core import spec  # a listing does without these, and starts the sooner
    from . import commit_message, diffs, effects
    from .change import change_at

    step = reader.resolve(job, at)
    state, goal = reader.state(job, step), reader.goal(job, step)
    facts = JobFacts(reader)
    view = summary(reader, job, facts)
    if step < view.step:
        view = replace(_view(reader, reader.row(job), state, facts, past=True), step=step, can=view.can)
    checkpoint = reader.checkpoint(job, step)
    paths = checkpoint.paths if checkpoint else {}
    file_gaps = [
        FileGap(path, entry) for path, entry in paths.items() if isinstance(entry, str) and entry in GAPS
    ]
    change = change_at(reader, job, step)
    added, removed = diffs.totals(reader, job, change) or (None, None)
    return JobDetail(
        **vars(replace(view, added=added, removed=removed, files=len(change.files))),
        goal=goal,
        message=None if reader.plan(job).workflow.read_only else commit_message.message_at(reader, job, step),
        spec=spec.parse(goal),
        head=checkpoint.git.head if checkpoint else None,
        port=reader.plan(job).port,
        todo=todo(reader, job, step),
        attempts=tuple(attempts(reader, job, step)),
        notes=tuple(reader.notes(job, step)),
        requests=tuple(requests.of_job(reader, job, step)),
        effects=tuple(each for each in effects.ledger(reader, job) if each.job != job or each.step <= step),
        gaps=(*file_gaps, *_unheld_calls(reader, job, step)),
        left_out=change.left_out,
    )


def todo(reader: Reader, job: int, at: int) -> tuple[TodoItem, ...]:
    return tuple(TodoItem(text, status) for text, status in reader.state(job, at).todo)


def trace(reader: Reader, job: int, first: int = 0, last: int = LATEST) -> list[Step]:
    reader.require(job)
    steps = reader.steps(job, first, last)
    if reader.supervised:
        return steps
    return [replace(step, status="interrupted") if step.status == "running" else step for step in steps]


def processes(reader: Reader) -> list[tuple[int, str, list[Process]]]:
    """Each unfinished attempt's job, marker and recorded processes."""
    sql = """SELECT job, uid, processes FROM attempts JOIN jobs USING (job)
        WHERE outcome IS NULL AND NOT inherited ORDER BY job"""
    rows = reader.db.execute(sql)
    return [(job, uid, [Process(*pair) for pair in json.loads(recorded)]) for job, uid, recorded in rows]


def attempts(reader: Reader, job: int, at: int = LATEST) -> list[AttemptView]:
    sql = """SELECT number, agent, model, stage, outcome, failure, origin, first_step, last_step FROM attempts
        WHERE job = ? AND first_step <= ? AND inherited != 1 ORDER BY number"""
    unfinished = "running" if reader.supervised or at < reader.latest(job) else "interrupted"
    found: list[AttemptView] = []
    for row in reader.db.execute(sql, (job, at)):
        attempt = AttemptView(**row)
        if attempt.last_step is None or attempt.last_step > at:
            attempt = replace(attempt, outcome=unfinished, failure=None, origin=None, last_step=None)
        found.append(attempt)
    return found


def denied_calls(reader: Reader, job: int, after: int) -> list[Step]:
    """The calls since a step that a rule or a person has denied, less those that a rewind took back."""
    spans = [(max(first, after + 1), last) for first, last in reader.lineage(job) if last > after]
    return reader.find(job, spans, "kind = 'tool' AND status = 'denied'")


def _unheld_calls(reader: Reader, job: int, at: int) -> list[StepGap]:
    where = "kind = 'raw' AND status = 'ok' AND subkind = 'unheld'"  # with the status, an index finds them
    steps = reader.find(job, reader.lineage(job, at), where, most=20)
    return [StepGap(step.step, step.title) for step in steps]


def _view(
    reader: Reader,
    row: JobRow,
    state: JobState,
    facts: JobFacts,
    *,
    past: bool = False,
    results: bool = True,
) -> JobView:
    if not reader.supervised and not past:
        state = state._replace(working=False)
        if state.status in MOVING:
            state = state._replace(status="interrupted", reason=ORPHANED.format(row.id), wake_at=None)
    workflow, stages = _workflow(row.workflow_json)
    size, links = facts.sizes.get(row.id, UNMEASURED), facts.relations.get(row.id, UNRELATED)
    request = None if past else facts.requests.get(row.id)
    waiting = state.status == "waiting"
    return JobView(
        id=row.id,
        title=row.title,
        owner=row.owner,
        task_class=row.task_class,
        step=row.step,
        repo=row.repo,
        worktree=row.worktree,
        branch=row.branch,
        base=row.base,
        created_at=row.created_at,
        updated_at=row.updated_at,
        status=state.status,
        reason=state.reason,
        wake_at=state.wake_at,
        cost_usd=state.cost_usd,
        input_tokens=state.input_tokens,
        output_tokens=state.output_tokens,
        workflow=workflow,
        stages=stages,
        working=state.working,
        conversation=state.conversation,
        stage=state.stage,
        agent=state.agent,
        model=state.model,
        result=reader.texts(row.id, state.result_step)[0] if results and state.result_step else None,
        checks=state.checks,
        onto=state.onto,
        landed=state.landed,
        pr_url=state.pr_url,
        issue=state.issue,
        queue=state.queue,
        worker=state.worker,
        sandbox=state.sandbox,
        added=size.added,
        removed=size.removed,
        files=size.files,
        after=tuple(links.after),
        parts=tuple(links.parts),
        part_of=links.part_of,
        stale=tuple(links.stale),
        overlaps=tuple(links.overlaps),
        queue_place=links.queue_place,
        waits_for=state.waits_for if waiting else (),
        in_line=waiting and state.in_line,
        at_limit=waiting and state.wake_at is not None and state.wake_at in facts.limit_ends,
        bounced=state.bounced,
        read_only=state.read_only,
        fix=state.fix,
        guesses=facts.guesses[row.id],
        refusals=facts.refusals[row.id],
        request=request,
        doing=activity(reader, row.id) if state.working and not past else None,
        can=available_actions(
            state.status, working=state.working, landed=bool(state.landed), asking=bool(request)
        ),
    )


@lru_cache(64)
def _workflow(stored: str) -> tuple[str, tuple[StageView, ...]]:
    """A workflow's name and stages. Most jobs share the same few."""
    outline = json.loads(stored)
    return outline["workflow"], tuple(StageView(**stage) for stage in outline["stages"])


def repositories(reader: Reader) -> list[str]:
    """List the checkouts that jobs belong to."""
    return [repo for (repo,) in reader.db.execute("SELECT DISTINCT repo FROM jobs")]


def uids_in(reader: Reader, repo: str) -> list[tuple[int, str]]:
    """List the id and the uid of each job of a checkout."""
    return [(job, uid) for job, uid in reader.db.execute("SELECT job, uid FROM jobs WHERE repo = ?", (repo,))]
