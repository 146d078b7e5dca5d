"""Where a job goes when a stage passes, and what it does at the stages that need no process."""

from dataclasses import replace

from . import caveats, parts_plan
from . import events as e
from .job import Job
from .state import Progress, Request
from .steps import ask, back_to_writer, enter_stage, notice
from .workflow import EXTRA_REVIEW


def next_stage(job: Job, progress: Progress, step: int) -> list[e.Event]:
    """Feedback that no agent has had yet comes before the next stage."""
    workflow, progress = job.plan.workflow, replace(progress, setback=None)
    writer = workflow.writer(job.stage)
    following = writer if writer and job.pending_feedback is not None else workflow.after(job.stage)
    if following:
        return [e.RetriesUpdated(retries=0), enter_stage(progress, following, step)]
    return [e.StageChanged(progress=progress), e.Held(status="completed", reason=caveats.reason(progress))]


def agent_passed(job: Job, result: int, step: int) -> list[e.Event]:
    """A review judges the work, and is not its result."""
    stage, progress = job.stage, job.progress
    if stage.name == EXTRA_REVIEW and job.pending_feedback is None:
        return after_extra_review(job, step)
    if progress.resolving:
        resumed = job.plan.workflow.stage(progress.resolving)
        back = enter_stage(replace(progress, resolving=None), resumed, step)
        return [e.RetriesUpdated(retries=0), back, e.SetupChanged(done=False)]
    if not stage.reviews:
        progress = replace(progress, result=result, plan=result if stage.read_only else progress.plan)
    return next_stage(job, progress, step)


def after_extra_review(job: Job, step: int) -> list[e.Event]:
    """It found no fault, so the job is as it was: completed, or at its gate."""
    workflow, progress = job.plan.workflow, replace(job.progress, left_gate=None)
    if job.progress.left_gate:
        return [enter_stage(progress, workflow.stage(job.progress.left_gate), step)]
    *_, last = workflow.path(workflow.stages[0])
    return [enter_stage(progress, last, step), e.Held(status="completed", reason=caveats.reason(progress))]


def due(job: Job, now: float) -> list[e.Event]:
    """What happens without a worker, to a job that is free to move: feedback, a gate or a timer."""
    stage = job.stage
    if job.sent_back_by_feedback:
        return [e.RetriesUpdated(retries=0), *back_to_writer(job, job.step)]
    if job.task.kind == "gate":
        criteria = stage.prompt or "Is this change what you asked for?"
        if not job.part_jobs and not parts_plan.problem(job.progress.parts):
            criteria += f"\n\n{parts_plan.draw(job.progress.parts)}"
        return ask(Request("gate", criteria, f"The workflow stops for a person at `{stage.name}`."))
    if job.task.kind == "parts":  # it has the work of them all
        return next_stage(job, job.progress, job.step)
    if job.task.kind != "wait":
        return []
    until = job.progress.until
    if until is None:
        until = stage.until or (now + stage.seconds if stage.seconds else None)
        return [] if until is None else [e.StageChanged(progress=replace(job.progress, until=until))]
    if stage.timer and until <= now:
        return [notice(f"{stage.name}: the wait is over"), *next_stage(job, job.progress, job.step + 1)]
    if stage.timer and job.wake_at != until:
        return [e.RetriesUpdated(retries=0, wake_at=until, reason=f"{stage.name} waits for its time")]
    return []
