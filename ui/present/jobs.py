"""The parts of a job as lines of plain text, harmless to a terminal."""

import os

from ...supervisor.protocol.text import literal
from ...supervisor.protocol.types import LOCAL, attempt_outcome, job_numbers, request_name
from ...supervisor.protocol.views import AttemptView, FileGap, JobDetail, JobView, RequestView, StepGap
from . import states
from .wording import cost, joined, line


def agent(job: JobView) -> str:
    """The agent and its model."""
    return joined(" ", job.agent, job.model)


def agent_and_worker(job: JobView) -> str:
    return agent(job) if job.worker == LOCAL else f"{agent(job)} on {job.worker}"


def has_landed(job: JobView) -> bool:
    """Whether it has landed, and has not been reverted."""
    return bool(job.landed) and job.status == "completed"


def status(job: JobView) -> str:
    """The status, and which kind of it, such as "completed: to review"."""
    words = states.state(job).words
    return job.status if words == job.status else f"{job.status}: {words}"


def current_stage(job: JobView) -> str | None:
    """None once the job is past its last stage."""
    return None if job.status in ("completed", "reverted") else job.stage


def attempt_start(attempt: AttemptView) -> str:
    """Such as "codex on review, from step 12"."""
    return f"{joined(' on ', attempt.agent, attempt.stage)}, from step {attempt.first_step}"


def gap(gap: FileGap | StepGap) -> str:
    where = f"{gap.path} is not checkpointed" if isinstance(gap, FileGap) else f"step {gap.step}"
    return line(f"{where}: {gap.reason}")


def request_state(request: RequestView) -> str:
    """Such as "pending", or "approved by ann"."""
    return f"{request.state} by {request.author}" if request.author else request.state


def fields(job: JobDetail) -> dict[str, list[str]]:
    """All of a job but its title and status: each label, with its lines. A label may have none."""
    has_worktree = os.path.isdir(job.worktree)
    return {
        "stage": [f"{_stages(job)}, at step {job.step}"],
        "agent": [line(agent(job))],
        "on": [line(job.worker)] if job.worker != LOCAL else [],
        "sandbox": [job.sandbox] if job.sandbox else [],
        "issue": [line(job.issue)] if job.issue else [],
        "queue": [line(job.queue)] if job.queue else [],
        "pr": [line(job.pr_url)] if job.pr_url else [],
        "after": [job_numbers(job.after)] if job.after else [],
        "parts": [job_numbers(job.parts)] if job.parts else [],
        "part of": [f"job {job.part_of}"] if job.part_of else [],
        "stale": [_stale(job)] if job.stale else [],
        "overlaps": [line(f"job {each.job}: {', '.join(each.paths)}") for each in job.overlaps],
        "landing": [f"place {job.queue_place} in the queue"] if job.queue_place else [],
        "change": [states.size(job)] if job.files and job.added is not None else [],
        "left out": [line(str(each)) for each in job.left_out],
        "checks": [job.checks] if job.checks != "none" else [],
        "cost": [_spent(job)] if job.input_tokens or job.cost_usd else [],
        "worktree": [literal(job.worktree)] if has_worktree else [],
        "branch": [job.branch] if has_worktree else [],
        "attempts": [_attempt(attempt) for attempt in job.attempts],
        "to do": [line(f"[{item.status}] {item.text}") for item in job.todo],
        "notes": [line(f"{note.kind} ({note.author}, step {note.step}): {note.text}") for note in job.notes],
        "requests": [
            line(f"{request_name(each.id)} {each.kind}, {request_state(each)}: {states.subject(each)}")
            for each in job.requests
        ],
        "effects": [line(f"{each.key}: {each.state}, at step {each.step}") for each in job.effects],
        "gaps": [gap(each) for each in job.gaps],
        "result": literal(job.result or "").splitlines(),
    }


def _stale(job: JobView) -> str:
    advice = "" if job.queue_place else f" `outlast sync {job.id}` catches it up."
    return f"{job_numbers(job.stale)} changed after it took that work.{advice}"


def _stages(job: JobView) -> str:
    names = [stage.name for stage in job.stages]
    return f"{job.stage} ({' > '.join(names)})" if len(names) > 2 else job.stage


def _spent(job: JobView) -> str:
    if not job.input_tokens:
        return cost(job.cost_usd)
    return f"{cost(job.cost_usd)} ({job.input_tokens:,} tokens in, {job.output_tokens:,} out)"


def _attempt(attempt: AttemptView) -> str:
    return line(f"{attempt_start(attempt)}: {attempt_outcome(attempt.outcome, attempt.failure)}")
