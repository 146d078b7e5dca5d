"""The landing queue, and the line in which all landings on a branch take turns.

A queued job joins the line whenever it is finished. If its landing bounces, it goes back to its agent and comes again,
at the same place. All of this is in the jobs' own states, so a crash loses none of it.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from ..protocol import commands as c
from ..protocol.types import job_numbers
from . import commands, doubts, landing
from . import events as e
from .change import JobChange
from .doubts import Doubt
from .job import Job
from .landing import leave_queue
from .state import QueuedLanding, Request
from .steps import ask, back_to, control

MOST_TRIES = 5  # landings that may bounce before a person is asked, even after --yes


def parents_first(jobs: Sequence[Job]) -> list[Job]:
    """Otherwise they keep the order in which they were given."""
    waiting, ordered = {job.id: job for job in jobs}, list[Job]()
    while waiting:
        free = next(job for job in waiting.values() if waiting.keys().isdisjoint(job.plan.parents))
        ordered.append(waiting.pop(free.id))
    return ordered


def has_landed(job: Job, onto: str) -> bool:
    return bool(job.landed) and job.onto == onto and job.hold != "reverted"


def is_on_its_way(job: Job, onto: str, *, patient: bool) -> bool:
    """Whether a landing can wait for this job's. Only a queued one is `patient`, and waits for an agent or a person."""
    if job.queued and patient:
        return job.queued.onto == onto
    if job.queued and job.due_to_land:
        return job.queued.onto == onto and not job.queued.pr
    own = job.landing
    return bool(own and own.onto == onto and not own.pr and not job.hold and not (job.queued and own.after))


def wins_race(rival: Job, job: Job) -> bool:
    """Whether the rival has landed, or is about to before this job."""
    if rival.landed:
        return rival.hold != "reverted"
    earlier = rival.due_to_land and (not job.queued or _rank(rival) < _rank(job))
    return earlier or rival.landing is not None


def still_landing(jobs: Sequence[Job]) -> bool:
    """Whether any of them is on its way with no agent's work and no person's."""
    moving = {job.id for job in jobs if job.due_to_land or landing.under_way(job)}
    landed = {job.id for job in jobs if job.landed}
    waits = {job.id: set(job.landing.after) - landed for job in jobs if job.landing}
    return any(not waits.get(job) for job in moving)


def enqueue(
    job: Job, command: c.QueueLandings, place: float, *, pr: bool, told: Sequence[Doubt]
) -> list[e.Event]:
    """`told` are the doubts that the person has let pass. A job that is queued again keeps its place."""
    earlier = job.queued
    entry = QueuedLanding(
        place=earlier.place if earlier else place,
        onto=landing.target(job, command.onto),
        pr=pr,
        message=command.message,
        checked=command.checked,
        keep_commits=command.keep_commits,
        yes=command.yes,
        answered=tuple(doubt.id for doubt in told),
        merged_at=earlier.merged_at if earlier else None,
    )
    step = control("queue", f"queued to {'become a pull request' if pr else 'land'} on {entry.onto}")
    return [*([] if earlier else [step]), e.QueueUpdated(entry=entry)]


def needs_a_push(job: Job) -> list[str]:
    """The notice for a queued job that will not finish by itself."""
    if job.hold in ("paused", "interrupted", "blocked"):
        return [f"Job {job.id} is {job.hold}, and lands once it has completed: `outlast resume {job.id}`."]
    return []


def why_not_landed(job: Job) -> list[str]:
    """The notice for a person who has waited for it. One that still waits says why itself."""
    if job.refusal:
        return [job.refusal]
    done = job.landed or job.pull or job.queued or job.hold != "completed"
    return [] if done else [f"Job {job.id} has left the queue, with nothing landed."]


def as_command(job: Job) -> c.Land:
    """The `land` that the queue gives in the person's name."""
    entry = job.queued
    assert entry
    return c.Land(
        job=job.id,
        onto=entry.onto,
        checked=entry.checked,
        keep_commits=entry.keep_commits,
        pr=entry.pr,
        message=entry.message,
    )


def hold_back(job: Job, change: JobChange, found: Sequence[Doubt]) -> list[e.Event]:
    """What happens to a finished job in place of a landing. Empty if that may begin."""
    entry = job.queued
    assert entry
    if change.is_empty:
        return [control("queue", "there is nothing to land"), e.QueueUpdated(entry=None)]
    reasons = [str(doubt) for doubt in found if doubt.id not in entry.answered]
    seen_at_gate = job.progress.approved_tree == change.digest
    if entry.tries >= MOST_TRIES:
        reasons.append(f"Its landing has bounced {entry.tries} times.")
    elif entry.merged_at is not None and not entry.yes and not seen_at_gate:
        reasons.append(f"Its landing bounced, and this is what {job.agent.name} has changed since.")
    return [*doubts.tell(job, found), *ask_owner(job, reasons)] if reasons else []


def ask_owner(job: Job, reasons: Sequence[str]) -> list[e.Event]:
    assert job.queued
    why = "It keeps its place in the landing queue. A rejection with a reason goes to the agent."
    return ask(Request("landing", f"Land it on {job.queued.onto}? {' '.join(reasons)}", why))


def tried(job: Job, found: Sequence[Doubt]) -> list[e.Event]:
    """A landing begins, with these doubts let pass."""
    assert job.queued
    return [*doubts.tell(job, found), e.QueueUpdated(entry=replace(job.queued, tries=job.queued.tries + 1))]


def answered(job: Job, *, approved: bool, text: str, author: str) -> list[e.Event]:
    """The person has settled the queue's request."""
    if not job.queued:
        return []
    if approved:
        let_pass = tuple(dict.fromkeys([*job.queued.answered, *job.doubts_told]))
        return [e.QueueUpdated(entry=replace(job.queued, answered=let_pass, merged_at=None, tries=0))]
    return commands.give_feedback(job, text, author) if text else leave_queue(job)


@dataclass(frozen=True)
class Behind:
    """The landing waits until one of these jobs has moved."""

    jobs: Sequence[int]


def turn(job: Job, parents: Mapping[int, Job | None], others: Iterable[Job]) -> list[e.Event] | Behind:
    """For a landing that waits. `parents` are those of its `after`, and `others` all the jobs that are moving."""
    own = job.landing
    assert own
    if own.after:
        return _after_parents(job, parents)
    moving = list(others)
    landed = {other.id for other in moving if other.landed}
    line = (other for other in moving if _line_of(other, landed) == (_repository(job), own.onto))
    ahead = [other for other in line if _rank(other) < _rank(job)]
    if ahead and not own.pr:  # only the one just before it, so that each landing wakes one other
        return Behind([max(ahead, key=_rank).id])
    return landing.turn_has_come(job)


def _after_parents(job: Job, parents: Mapping[int, Job | None]) -> list[e.Event] | Behind:
    assert job.landing
    onto, patient = job.landing.onto, job.queued is not None
    unlanded = {number: each for number, each in parents.items() if not (each and has_landed(each, onto))}
    if len(unlanded) < len(parents):
        return [e.LandingUpdated(landing=replace(job.landing, after=tuple(unlanded)))]
    gone = [
        number
        for number, each in unlanded.items()
        if not (each and is_on_its_way(each, onto, patient=patient))
    ]
    if not gone:
        return Behind(list(unlanded))
    if job.queued:  # it comes again at once, and its doubts are then looked for anew
        return [e.LandingUpdated(landing=None), *back_to(job.landing.rest)]
    return landing.refuse(
        job, f"it comes after {job_numbers(gone)}, which did not land. With --queue it waits"
    )


def _line_of(job: Job, landed: set[int]) -> tuple[str, str] | None:
    """The branch for which it is in line, or is just about to be. A pull request moves none, so it takes no turn."""
    own = job.landing
    if own and not (own.pr or job.hold or job.blocking_requests) and landed.issuperset(own.after):
        return _repository(job), own.onto
    if job.queued and job.due_to_land and not job.queued.pr:
        return _repository(job), job.queued.onto
    return None


def _rank(job: Job) -> tuple[float, int]:
    """One whose turn has come is before all that wait."""
    entry = job.landing or job.queued
    assert entry
    return -1 if entry.place is None else entry.place, job.id


def _repository(job: Job) -> str:
    return job.plan.place.common_dir or job.plan.place.repo
