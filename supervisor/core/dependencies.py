"""A job that builds on other jobs: on those that it comes after, its parents, or on its own parts.

It waits until all of them are finished, and then takes their work, one at a time. A parent's becomes its base, and a
part's joins its change. If one of them changes afterwards, the job is stale, and `sync` takes the difference.
No job starts from stale work: all that it builds on is caught up first.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from ..protocol.commands import Run
from ..protocol.text import headline, middle_cut
from ..protocol.types import Note, Refusal, job_numbers
from . import events as e
from . import landing, setup, sync
from .checkpoint import Checkpoint
from .job import Job
from .state import Operation, PriorHold, Taken
from .steps import OUTLAST, back_to, control, enter_stage, inherited, note, withdraw

MOST_PARENTS = 50


def distinct(parents: Sequence[int]) -> list[int]:
    numbers = list(dict.fromkeys(parents))
    if len(numbers) > MOST_PARENTS:
        raise Refusal(
            f"A job can come after {MOST_PARENTS} others at most. Join some of them in one job first."
        )
    return numbers


def start_after(run: Run, parents: Sequence[Job], tip: str | None, common_dir: str | None = None) -> Run:
    """Where the job starts. `tip` is that of the parents' branch, and needed only if all of them have landed."""
    for parent in parents:
        if _is_hopeless(parent):
            raise Refusal(f"Job {parent.id} is {parent.hold}, so there is nothing to come after")
        if parent.plan.place.repo != run.repo and parent.plan.place.common_dir != common_dir:
            raise Refusal(f"Job {parent.id} belongs to {parent.plan.place.repo}. Run this there.")
        if parent.onto != parents[0].onto:
            both = job_numbers([parents[0].id, parent.id]).capitalize()
            raise Refusal(f"{both} are for different branches. `outlast sync JOB --onto BRANCH` moves one.")
    # The first one's files are taken whole, and the others' are merged.
    first, *others = sorted(parents, key=lambda parent: (bool(parent.landed), not parent.plan.dirty))
    if first.landed:
        assert tip
        return replace(run, base=tip, onto=first.onto, after=())
    # With the same base, the first one's checkpoint is one of its own.
    after = tuple(parent.id for parent in (first, *others))
    return replace(run, base=first.plan.place.base, onto=first.onto, dirty=False, after=after)


def is_finished(job: Job) -> bool:
    """A job that only waits for its turn to land is, too."""
    if job.landing:
        return job.phase == "wait" and job.landing.rest.status == "completed"
    return job.hold == "completed" and not job.operation and not job.attempt


def when_ready(job: Job, others: Mapping[int, Job | None], landed: Mapping[int, str]) -> list[e.Event]:
    """What a waiting job does, given those that it waits for. Empty means wait.

    None is a job that was deleted. If that had `landed`, its commit stands in for it.
    """
    ready: list[Taken] = []
    for number, other in others.items():
        if other is None and number in landed:
            ready.append(Taken(number, landed[number], None))
        elif other is None or _is_hopeless(other):
            state = other.hold if other and other.hold else "deleted"
            give_up = _without_parent if number in job.plan.parents else _without_part
            return give_up(job, number, state)
        elif is_finished(other):
            ready.append(_work_of(other))
    if len(ready) < len(others):
        return []
    return [e.OperationSet(operation=Operation("take", taking=_in_order(job, ready)))]


def catch_up(job: Job, stale: Sequence[Job]) -> list[e.Event]:
    """For `sync`: take what these jobs have changed since."""
    if unfinished := [other.id for other in stale if not is_finished(other)]:
        raise Refusal(
            f"Job {job.id} builds on {job_numbers(unfinished)}, where the work has changed and is not finished. "
            f"`outlast wait {unfinished[0]}`, then sync again."
        )
    prior = PriorHold(job.hold, job.reason) if job.hold else job.landing and job.landing.rest
    operation = Operation("take", taking=_in_order(job, map(_work_of, stale)), rest=prior)
    return [e.LandingUpdated(landing=None), e.OperationSet(operation=operation), e.Released()]


def later_work(job: Job, stale: Iterable[Job | None]) -> list[Job]:
    """Those of the jobs that the store found changed for which that still holds."""
    present = (other for other in stale if other and not _is_hopeless(other) and other.id in job.taken)
    return [other for other in present if other.step != job.taken[other.id].step]


def delaying_catch_up(job: Job, stale: Sequence[Job]) -> list[int]:
    """The jobs that must move before this one can be caught up unasked. A person's `land` is not interrupted."""
    if job.landing and not job.queued:
        return [job.id]
    return [each.id for each in (job, *stale) if not is_finished(each)]


def wait_behind(job: Job, unfinished: Sequence[int]) -> list[e.Event]:
    return [] if tuple(unfinished) == job.behind else [e.AncestorsAwaited(jobs=tuple(unfinished))]


def not_caught_up(stale: Job) -> Refusal:
    return Refusal(f"it builds on job {stale.id}, which is stale and cannot be synced. {stale.refusal}")


def caught_up_by_branch(landed: Sequence[Job]) -> list[e.Event]:
    """The job has merged the branch on which these parents have landed."""
    return [_has(_work_of(parent)) for parent in landed]


def starts_from(job: Job, work: Taken) -> bool:
    """Whether it takes that job's files just as they are. Any other work is merged."""
    return work.job == job.plan.after and work.step is not None and not job.taken


def starting_files(parents: Checkpoint) -> Checkpoint:
    """The parent's last checkpoint, as the job's first. The parent's work is then no part of the job's change."""
    head = parents.git.head
    return replace(parents, git=replace(parents.git, own_base=head, start=head))


def call_off(job: Job) -> list[e.Event]:
    """The job whose work it was about to take is gone."""
    assert job.operation
    return [e.OperationSet(operation=None), *back_to(job.operation.rest)]


def work_taken(
    job: Job,
    files: e.Checkpointed,
    story: Sequence[e.Event],
    conflicts: Sequence[str] = (),
    *,
    has_setup: bool = False,
) -> list[e.Event]:
    """The first of the operation's jobs is in the files. A conflict puts off the others."""
    operation = job.operation
    assert operation
    work, *others = operation.taking
    title = f"took the files of job {work.job}"
    if conflicts:
        title += f", with conflicts: {', '.join(conflicts)}"
    events: list[e.Event] = [
        control("take", title, ok=not conflicts),
        files.model_copy(update={"made_by": "base"}),
        _has(work),
        *story,
        *withdraw(job, "gate"),  # it showed other files
    ]
    if conflicts:
        return [*events, e.OperationSet(operation=None), *_hand_back(job, work, conflicts, files, has_setup)]
    if others:
        rest = replace(operation, taking=tuple(others), before=None)
        return [*events, *setup.after_change(files), e.OperationSet(operation=rest)]
    return [
        *events,
        e.OperationSet(operation=None),
        *sync.after_clean_merge(job, work.head, files, operation.rest),
    ]


def story_of(job: Job | None, other: Job, result: str, notes: Sequence[Note]) -> list[e.Event]:
    """What a job's agents are told of one whose work it takes. `job` is None if it is not made yet."""
    name = f"job {other.id} ({other.plan.title})"
    if job and other.id in job.taken:
        return note(
            "done", f"The files have the later work of {name}. Its result: {result}", OUTLAST, person=False
        )
    relation = f"One part is {name}" if job and other.id in job.part_jobs else f"This comes after {name}"
    story = f"{relation}, whose work is in the files. Its result: {result}"
    return [*note("done", story, OUTLAST, person=False), *inherited(notes)]


def as_before(job: Job, then: Job) -> list[e.Event]:
    """A rewind goes back to the work that the job had taken then."""
    gone = [e.ParentFilesTaken(job=other, head=None) for other in job.taken if other not in then.taken]
    return [*gone, *(_has(work) for work in then.taken.values() if work != job.taken.get(work.job))]


def _work_of(other: Job) -> Taken:
    head = other.landed if other.checkpoints_freed else other.head
    assert head
    return Taken(other.id, head, other.step)


def _has(work: Taken) -> e.Event:
    return e.ParentFilesTaken(job=work.job, head=work.head, step=work.step)


def _is_hopeless(other: Job) -> bool:
    """A landed job counts as cancelled for the moment in which it is deleted."""
    return other.hold == "reverted" or (other.hold == "cancelled" and not other.landed)


def _in_order(job: Job, works: Iterable[Taken]) -> tuple[Taken, ...]:
    """After the first parent, the newest: it may hold the others' work already, with their conflicts resolved."""
    return tuple(sorted(works, key=lambda work: (work.job != job.plan.after, -work.job)))


def _hand_back(
    job: Job, work: Taken, conflicts: Sequence[str], files: e.Checkpointed, has_setup: bool
) -> list[e.Event]:
    """The agent resolves them in a round of its own, unless nothing else is due before its work."""
    assert job.operation
    source, listed = f"job {work.job}", headline(", ".join(conflicts))
    task = sync.conflict_task(source, conflicts, files)
    if work.job in job.taken:
        return landing.hand_back(job, task, f"{source} conflicts in {listed}", job.operation.rest)
    workflow = job.plan.workflow
    stages = [workflow.agent_stage(job.stage), *workflow.stages]
    resolver = next((stage for stage in stages if stage and stage.writes), None)
    if resolver is None:
        reason = f"Job {work.job} conflicts with the others in {listed}, and no agent here may write. "
        reason += f"Resolve that in the worktree, then `outlast resume {job.id}`."
        return [e.Held(status="blocked", reason=reason, fix=f"outlast resume {job.id}")]
    if resolver == job.stage and job.untaken == [work.job] and not has_setup:
        return note("feedback", middle_cut(task, 8_000), OUTLAST, person=True)
    task = f"For this round, only resolve these conflicts and report. The job then goes on.\n{task}"
    detour = enter_stage(replace(job.progress, resolving=job.stage.name), resolver, job.step + 1)
    return [*note("feedback", middle_cut(task, 8_000), OUTLAST, person=True), detour]


def _without_parent(job: Job, parent: int, state: str) -> list[e.Event]:
    cancel = f"outlast cancel {job.id}"
    reason = f"Job {parent} is {state}, so this cannot begin. "
    if state != "deleted":
        reason += f"`outlast resume {parent}` and then `outlast resume {job.id}`, or "
    return [e.Held(status="blocked", reason=f"{reason}`{cancel}`.", fix=cancel)]


def _without_part(job: Job, part: int, state: str) -> list[e.Event]:
    """The job blocks once. A person who then resumes it, and not the part, has chosen to do without."""
    progress, resume = job.progress, f"outlast resume {job.id}"
    if part in progress.parts_missed:
        return [e.StageChanged(progress=replace(progress, parts_left_out=(*progress.parts_left_out, part)))]
    reason = f"Its part, job {part}, is {state}. `{resume}` goes on without it"
    reason += "." if state == "deleted" else f", unless you first `outlast resume {part}`."
    missed = e.StageChanged(progress=replace(progress, parts_missed=(*progress.parts_missed, part)))
    return [missed, e.Held(status="blocked", reason=reason, fix=resume)]
