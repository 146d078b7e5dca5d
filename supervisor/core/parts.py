"""A split job and its parts. Each part is a job of its own, which stops, goes on and lands when the whole does.

parts_plan.py has the plan from which they are made, and dependencies.py joins their work.
"""

from ..protocol.types import ENDED, Refusal
from . import commands, parts_plan
from . import events as e
from .job import Job
from .state import Operation, Part
from .steps import control


def next_to_start(job: Job) -> Part:
    """Each comes after those that it waits for."""
    if problem := parts_plan.problem(job.progress.parts):  # as a bundle may have it
        raise Refusal(f"The plan cannot be used. {problem}")
    return next(part for part in parts_plan.in_order(job.progress.parts) if part.step not in job.parts)


def parents_of(whole: Job, part: Part) -> tuple[int, ...]:
    steps = {each.key: each.step for each in whole.progress.parts}
    return tuple(whole.parts[steps[key]] for key in part.after)


def goal_of(whole: Job, task: str) -> str:
    """A part is told its own task, and of the whole only the title."""
    return (
        f'{task}\n\nThis is one part of "{whole.plan.title}". Other jobs do the rest, so keep to this task.'
    )


def started(part: Part, job: int) -> list[e.Event]:
    return [control("part", f"the part {part.key} is job {job}"), e.PartStarted(step=part.step, job=job)]


def require_no_part(job: Job, whole: Job | None) -> None:
    """For `sync`. Whatever a part merges from the branch would join the whole's change, as if it were its work."""
    if whole and not whole.landed and whole.hold != "cancelled":
        raise Refusal(
            f"Job {job.id} is a part of job {whole.id}, and is up to date with the other parts. "
            f"`outlast sync {whole.id}` merges the branch once they are joined."
        )


def follow(before: Job, whole: Job, part: Job) -> list[e.Event]:
    """What a change of the whole means for one of its parts."""
    if part.plan.part_of != whole.id:  # the whole is a fork, which only reads them
        return []
    if whole.landed and not before.landed:
        return _land_with(whole, part)
    if whole.hold == before.hold:
        return []
    if whole.hold == "reverted" and part.landed_with:
        return [e.Held(status="reverted", reason=whole.reason)]
    if part.landed:
        return []
    if whole.hold == "cancelled" and part.hold not in ENDED:
        return commands.cancel(part)
    if whole.hold == "paused" and not part.hold:
        return commands.stop(part, gently=whole.gently)
    stopped_together = part.hold == before.hold and part.hold in ("paused", "interrupted", "cancelled")
    return [e.Released()] if not whole.hold and stopped_together and part.id in whole.untaken else []


def _land_with(whole: Job, part: Job) -> list[e.Event]:
    """A part that has moved on since it was joined has work of its own, and stays open."""
    joined = whole.taken.get(part.id)
    if not whole.landed or not joined or part.landed or part.status != "completed":
        return []
    if part.head != joined.head or part.edited_at > (joined.step or 0):
        return []
    return [
        control("land", f"landed with job {whole.id} as {whole.landed[:8]}"),
        e.Landed(commit=whole.landed, with_job=whole.id),
        e.OperationSet(operation=Operation("clear")),
    ]
