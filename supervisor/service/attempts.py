"""Runs one attempt: the set-up, an agent's stage, the checks, a wait, an effect, or a landing's commit."""

import time
from collections.abc import Callable
from functools import partial

from ..core import attempts, caveats, policy, setup, worker_reuse
from ..core.attempts import Commit, End, RunInvariants, StageChanges, Turn
from ..core.events import AttemptEnded
from ..core.job import Job
from ..launch.contract import WorkerError
from ..protocol import messages as m
from ..store import effects, jobs
from ..store.change import change_at, changed_by_agents
from ..store.reader import Reader
from ..system import faults
from . import orders
from .connection import WorkerConnection
from .live_job import LiveJob
from .operations.commit import commit_change
from .setup import set_up


async def skip_if_limited(live: LiveJob) -> bool:
    """True if the job's state has changed, so that the core must be asked again what is next."""
    job = live.job
    if not job.running_agent:
        return False
    limited = await live.read(jobs.limited)
    if job.seq == live.job.seq:
        limits = orders.limits_of(job, live.settings())
        live.append(attempts.skip_if_limited(job, limits, limited.get(job.agent.name), time.time()))
    return job.seq != live.job.seq


async def run_attempt(
    live: LiveJob, worker: WorkerConnection, on_start: Callable[[], None]
) -> AttemptEnded | None:
    """Gives how it ended, for the core to conclude. None if it did not start after all."""
    name = live.job.next_worker
    handle = await worker.open_worktree(name)
    settings = live.settings()
    live.append(setup.follow_settings(live.job, settings.copied, settings.setup))
    if live.job.task.kind == "setup" and not await set_up(live, worker, settings):
        return None
    if message := attempts.commit_before(live.job):
        await commit_change(live, worker, message)
    job = live.job
    order = await orders.for_attempt(live)
    before = await live.read(partial(change_at, job=job.id)) if attempts.names_tree(job) else None
    if (
        live.job.seq != job.seq
        or job.next_worker != name
        or policy.next_action(job, time.time()) != "attempt"
    ):
        return None  # a command came meanwhile
    await live.record(attempts.start(job, handle.process))
    faults.reach("attempt.started")
    on_start()
    try:
        ended = await _work(live, worker, order)
    except WorkerError as error:
        ended = attempts.failed("crash", str(error))
    if before:
        now = await live.read(partial(change_at, job=job.id))
        ended = attempts.judge_tree(live.job, ended, before, now)
        if live.job.landing and ended.failure == "changed":
            live.notices.append(f"{ended.text}.")
    if not worker_reuse.keeps_worker(live.job, ended, time.time()):
        await worker.close()
    elif not live.job.landing:
        worker.keep()
    faults.reach("attempt.unconcluded")
    return ended


async def _work(live: LiveJob, worker: WorkerConnection, order: m.AttemptOrder) -> AttemptEnded:
    result = await worker.attempt(order)
    if isinstance(order, m.RunEffect):
        assert isinstance(result, m.AttemptOver)
        done = await live.read(lambda reader: effects.entry(reader, live.job.id, order.effect.key))
        return caveats.with_skipped_effect(live.job, result.ended, done)
    if not isinstance(order, m.RunAgent):
        assert isinstance(result, m.AttemptOver)
        return result.ended
    job = live.job
    changes = await live.read(lambda reader: _stage_changes(reader, job))
    if job.stage.read_only:
        await _take_back(live, worker, changes)
    outcome = (
        Turn(result.verdict, result.text, result.seconds) if isinstance(result, m.TurnEnded) else result.ended
    )
    verdict = attempts.judge(live.job, outcome, changes)
    while True:
        match verdict:
            case RunInvariants(commands, ended):
                listed, limits = [("", command) for command in commands], order.limits.for_commands()
                check = m.RunCommands(commands=listed, limits=limits, failure="invariant")
                verdict = attempts.judge_invariants(live.job, ended, await _work(live, worker, check))
            case Commit(message, ended):
                committed = await commit_change(live, worker, message)
                return attempts.judge_commit(ended, committed.conflicts)
            case End(ended):
                return ended


def _stage_changes(reader: Reader, job: Job) -> StageChanges:
    since = attempts.guarded_since(job)
    return StageChanges(
        any_file=bool(reader.changes(job.id, job.progress.since, job.step, own=True)),
        by_agents=[] if since is None else changed_by_agents(reader, job.id, since),
        denied=jobs.denied_calls(reader, job.id, job.progress.since),
    )


async def _take_back(live: LiveJob, worker: WorkerConnection, changes: StageChanges) -> None:
    """Undo what a read-only stage's agent did to the files and to git."""
    job, attempt = live.job.id, live.job.attempt
    assert attempt
    now, then = await live.read(
        lambda reader: (reader.checkpoint(job), reader.checkpoint(job, attempt.first_step))
    )
    assert now and then
    if target := attempts.read_only_target(then, now, changes):
        order = m.RestoreFiles(before=now, target=target)
        live.append(attempts.read_only_restored((await worker.order(order, m.FilesRestored)).found))
