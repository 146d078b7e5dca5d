"""Whether the worker that ran an attempt stays for what comes next."""

from . import attempts, policy
from . import events as e
from .fold import after
from .job import Job

# After any other failure the worker, or what it knows of the worktree, may be the cause.
ORDINARY_FAILURES = ("check_failed", "review_failed")
PAUSES: tuple[policy.Action | None, ...] = (None, "sleep", "route", "start_parts", "await_jobs")


def keeps_worker(job: Job, ended: e.AttemptEnded, now: float) -> bool:
    """A worker stays for as long as its job moves. A job that stops has none, since a person may edit its files."""
    if job.landing:
        return ended.outcome == "passed"
    if ended.failure and ended.failure not in ORDINARY_FAILURES:
        return False
    return policy.next_action(after(job, attempts.conclude(job, ended, now)), now) not in PAUSES
