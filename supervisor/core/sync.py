"""Sync: a branch is merged into a job's files. It is a command of its own, and the first phase of a landing."""

from collections.abc import Sequence
from dataclasses import replace

from ..protocol.text import headline
from . import events as e
from . import landing, setup
from .job import Job
from .landing_checks import require_work
from .state import Operation, PriorHold
from .steps import back_to, control, enter_stage, notice, unchecked, withdraw


def begin(job: Job, onto: str | None, tip: str | None = None, *, of_pull: bool = False) -> list[e.Event]:
    require_work(job)
    prior = PriorHold(job.hold, job.reason) if job.hold else None
    operation = Operation("sync", onto=landing.target(job, onto), tip=tip, of_pull=of_pull, rest=prior)
    return [e.LandingUpdated(landing=None), e.OperationSet(operation=operation), e.Released()]


def taken_back(files: e.Checkpointed) -> list[e.Event]:
    return [notice("took back a merge that was cut short"), files]


def unresolved(job: Job, conflicts: Sequence[str]) -> list[e.Event]:
    """Nothing is merged on top of an open conflict, and nothing lands."""
    why = f"the conflicts in {headline(', '.join(conflicts))} are not resolved. {landing.HOW_TO_RESOLVE}"
    why += f" Do that in the worktree, or `outlast tell {job.id} TEXT`"
    if job.waits_for:  # it would only try again
        return [*landing.refuse(job, why), e.Held(status="blocked", reason=f"{why[0].upper()}{why[1:]}.")]
    return landing.refuse(job, why)


def retargeted(job: Job) -> list[str]:
    """The notice for a merge of another branch than the job's, which becomes the one that it lands on."""
    assert job.operation
    onto = job.operation.onto
    if job.landing or job.onto in (None, onto):
        return []
    return [f"Job {job.id} now lands on {onto}, and no longer on {job.onto}."]


def merged(
    job: Job, tip: str | None, conflicts: Sequence[str], files: e.Checkpointed, notices: Sequence[str] = ()
) -> list[e.Event]:
    """The end of a sync. `tip` is None if the base had not moved."""
    operation = job.operation
    assert operation and operation.onto
    source = "the pull request" if operation.of_pull else operation.onto
    events: list[e.Event] = [e.OperationSet(operation=None)]
    if tip:
        title = f"merge {source} at {tip[:8]}"
        if conflicts:
            title += f", with conflicts: {', '.join(conflicts)}"
        events += [
            control("merge", title, ok=not conflicts),
            files.model_copy(update={"made_by": "base"}),
            *withdraw(job, "gate"),  # it showed other files
        ]
    if operation.onto != job.onto and not job.landing:  # a landing sets it when it arrives
        events.append(e.TargetBranchSet(onto=operation.onto))
    if conflicts:
        events += _hand_back_conflicts(job, source, conflicts, files, operation.rest)
    else:
        events += after_clean_merge(job, tip, files, operation.rest)
    if job.queued and job.landing:
        merged_at = job.step + 1 if tip else job.step
        events.append(e.QueueUpdated(entry=replace(job.queued, merged_at=merged_at)))
    return [*events, *map(notice, notices)]


def conflict_task(source: str, conflicts: Sequence[str], files: e.Checkpointed) -> str:
    task = f"Merging {source} left conflicts. Resolve each, keeping what both sides meant. "
    task += landing.HOW_TO_RESOLVE
    if setup.after_change(files):  # set-up would stumble on the markers, so it is the agent that runs it
        task += " A lockfile changed, so install the dependencies again."
    return task + "".join(f"\n- {path}" for path in conflicts)


def _hand_back_conflicts(
    job: Job, source: str, conflicts: Sequence[str], files: e.Checkpointed, prior: PriorHold | None
) -> list[e.Event]:
    task = conflict_task(source, conflicts, files)
    return landing.hand_back(job, task, f"{source} conflicts in {headline(', '.join(conflicts))}", prior)


def after_clean_merge(
    job: Job, tip: str | None, files: e.Checkpointed, prior: PriorHold | None
) -> list[e.Event]:
    """A job that was past its checks takes them again."""
    workflow = job.plan.workflow
    progress = unchecked(job.progress) if tip else job.progress
    events = [e.StageChanged(progress=progress), *setup.after_change(files)]
    completed = prior is not None and prior.status == "completed"
    past_checks = job.stage in workflow.tail and job.progress.checks == "passed" and not job.landing
    if (completed or past_checks) and workflow.final_checks and progress.checks != "passed":
        events.append(enter_stage(progress, workflow.final_checks[0], job.step))
        return events if completed else events + back_to(prior)
    return events + back_to(prior)
