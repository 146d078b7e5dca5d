"""What must hold before a job may be synced or landed, whatever the person says. See doubts.py for the rest."""

from ..protocol.types import Refusal, job_numbers
from .change import JobChange
from .job import Job
from .state import Request


def require_unlanded(job: Job) -> None:
    if job.landed:
        fate = "is reverted" if job.hold == "reverted" else "has landed"
        raise Refusal(
            f"Job {job.id} {fate}. `outlast tell {job.id} TEXT` starts a follow-up, "
            f"and `outlast fork {job.id} --at STEP` goes back."
        )


def require_able_to_land(job: Job) -> None:
    """It may have work to land, now or later."""
    require_unlanded(job)
    if job.plan.workflow.read_only:
        raise Refusal(f"Job {job.id} only answered a question. `outlast show {job.id}` has the answer.")
    if job.hold == "cancelled":
        raise Refusal(f"Job {job.id} is cancelled. `outlast resume {job.id}` takes it up again.")


def require_work(job: Job) -> None:
    """It has work that could be synced or landed."""
    require_able_to_land(job)
    if job.waits_for:
        raise Refusal(
            f"Job {job.id} has no work yet: it waits for {job_numbers(job.waits_for)}. Let that finish."
        )
    if job.landing and not job.hold:
        raise Refusal(
            f"Job {job.id} is landing. `outlast wait {job.id}` waits for that, and `kill` stops it."
        )
    if job.operation:
        raise Refusal(
            f"Job {job.id} is in the middle of a rewind. `outlast resume {job.id}` takes it up again."
        )


def require_ready(job: Job) -> None:
    """It has stopped, and nothing waits on it."""
    require_work(job)
    if job.blocking_requests:
        request = job.blocking_requests[0]
        raise Refusal(f"Job {job.id} waits on request {request.name}. Settle it first: {request.command}.")
    if job.hold is None or job.attempt:
        raise Refusal(
            f"Job {job.id} is {job.status}. `outlast wait {job.id}` or kill it, and then land it. "
            "With --queue it lands once it is finished."
        )
    if job.pending_feedback is not None:
        raise Refusal(f"Job {job.id} has feedback that no agent has seen. `outlast resume {job.id}` first.")


def require_change(job: Job, change: JobChange) -> None:
    if change.is_empty:
        raise Refusal(f"Job {job.id} has nothing to land. `outlast cancel {job.id}` closes it.")


def require_last_gate(job: Job, request: Request) -> None:
    """For `approve --land`."""
    _, *ahead = job.plan.workflow.path(job.stage)
    if request.about != "gate" or any(stage.kind in ("gate", "agent", "parts") for stage in ahead):
        raise Refusal(f"Request {request.name} is not job {job.id}'s last gate. Approve it without --land.")
