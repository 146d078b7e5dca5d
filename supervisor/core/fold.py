"""A job is a fold over its events. This holds no policy, so no release can change what an old history means."""

from collections.abc import Iterable
from functools import reduce
from typing import assert_never

from ..protocol.types import LOCAL
from . import events as e
from .copying import replace
from .job import Conversation, Job, RunningAttempt
from .plan import Plan
from .state import Part, Progress, Taken
from .tracking import Tracking


def begin(job_id: int, plan: Plan) -> Job:
    """The state after the first event, `Created`."""
    return Job(
        id=job_id,
        plan=plan,
        progress=Progress(plan.workflow.stages[0].name),
        agents_by_role={"": plan.agent, **plan.cast},
        onto=plan.onto,
        sandbox=plan.sandbox,
        task_file_digest=plan.source.digest if plan.source else None,
    )


def apply(job: Job, event: e.Event) -> Job:
    return replace(_changed(job, event), seq=job.seq + 1)


def after(job: Job, events: Iterable[e.Event]) -> Job:
    return reduce(apply, events, job)


def _changed(job: Job, event: e.Event) -> Job:
    match event:
        # Steps. They come first because most events are these.
        case e.StepOpened():
            return _step_opened(job, event)
        case e.StepClosed():
            calls = {call: step for call, step in job.running_calls.items() if call != event.call}
            return _with_calls(job, calls)
        case e.Checkpointed():
            if event.made_by == "job" and any(change.visible for change in event.changes):
                job = replace(job, edited_at=job.step)
            return replace(job, head=event.git.head) if event.git else job
        case e.UsageRecorded():
            return _usage_recorded(job, event)

        # Where the job comes from.
        case e.Created():
            raise ValueError("A job is created once, by `begin`.")
        case e.Forked():
            unspent = replace(_copied(job), input_tokens=0, output_tokens=0, cost_usd=None, seconds=0)
            unlanded = replace(unspent, landed=None, landed_at=None, landed_with=None, pull=None)
            return replace(unlanded, attempts=0, requests=(), accepted=True)
        case e.Imported():
            return replace(_copied(job), accepted=False, taken={}, parts={})  # those are another store's jobs
        case e.CheckoutMoved():
            if event.uid != job.plan.place.uid:
                return job
            place = replace(job.plan.place, repo=event.repo, common_dir=event.common_dir)
            return replace(job, plan=replace(job.plan, place=place))
        case e.ImportAccepted():
            return replace(job, accepted=True)
        case e.ParentFilesTaken():
            return _work_taken(job, event)
        case e.AncestorsAwaited():
            return replace(job, behind=event.jobs)
        case e.PartProposed():
            return _with_part(job, event.part.key, replace(event.part, step=job.step))
        case e.PartWithdrawn():
            return _with_part(job, event.key, None)
        case e.PartStarted():
            return replace(job, parts=job.parts | {event.step: event.job})

        # Its worktree.
        case e.WorktreePrepared():
            return replace(job, prepared=True)
        case e.SetupChanged(done=True):
            return replace(_owing_teardown(job), set_up_on=job.files_on)
        case e.SetupChanged():
            return replace(job, set_up_on=None)
        case e.SetupConfigured():
            return replace(job, set_up_on=None, setup_digest=event.digest)
        case e.TornDown():
            due = tuple(worker for worker in job.teardown_due if worker != event.worker)
            return replace(job, set_up_on=None, teardown_due=due)
        case e.WorktreesLeft():
            return replace(job, worktrees_left=event.workers)
        case e.WorkerChosen():
            return replace(job, worker=event.worker, host=None, room_wanted=None, conversation=None)
        case e.HostChosen():
            return replace(job, host=event.worker)
        case e.RoomWanted():
            return replace(job, room_wanted=event.reason)
        case e.WorktreeEntered():
            stale = {job.files_on: job.step} | job.stale_worktrees
            if event.caught_up:
                stale.pop(event.worker, None)
            return replace(job, files_on=event.worker, stale_worktrees=stale)

        # Its record.
        case e.NoteAdded(kind="feedback"):
            return replace(job, pending_feedback=job.step)
        case e.NoteAdded(kind="lesson"):
            return replace(job, progress=replace(job.progress, lessons=(*job.progress.lessons, job.step)))
        case e.FeedbackDelivered():
            return _feedback_delivered(job, event)
        case e.Amended():
            step = job.goal_step if event.goal == job.plan.goal else job.step
            return replace(job, plan=replace(job.plan, goal=event.goal, owner=event.owner), goal_step=step)
        case e.WorkflowAmended():
            return replace(job, plan=replace(job.plan, workflow=event.workflow))
        case e.FallbackAmended():
            return replace(job, plan=replace(job.plan, fallback=event.agents))
        case e.MessageProposed():
            return replace(job, progress=replace(job.progress, message=job.step))
        case e.TaskFileSeen():
            return replace(job, task_file_digest=event.digest)
        case e.TodoUpdated():
            return replace(job, progress=replace(job.progress, todo=event.todo))

        # Requests.
        case e.RequestOpened():
            return replace(job, requests=(*job.requests, replace(event.request, step=job.step)))
        case e.RequestAnswered():
            return _request_answered(job, event)
        case e.ApprovalUsed():
            left = list(job.approved_once)
            left.remove(event.key)
            return replace(job, approved_once=tuple(left))

        # Attempts.
        case e.AttemptStarted():
            return _attempt_started(job, event)
        case e.ProcessSpawned():
            return replace(job, attempt=replace(job.attempt, child=event.process)) if job.attempt else job
        case e.SandboxChosen():
            return replace(job, sandbox=event.sandbox)
        case e.LinkLost():
            return replace(job, attempt=replace(job.attempt, link_lost=True)) if job.attempt else job
        case e.ConversationSet():
            return replace(job, conversation=_conversation(job, event.conversation))
        case e.AttemptEnded():
            return replace(job, attempt=None, seconds=job.seconds + event.seconds)

        # Where it goes next.
        case e.StageChanged():
            return _stage_changed(job, event.progress)
        case e.AgentAssigned():
            limited = None if job.limited and job.limited.agent == event.agent else job.limited
            agents = job.agents_by_role | {event.role: event.agent}
            return replace(job, agents_by_role=agents, conversation=None, limited=limited)
        case e.UsageLimitHit():
            return replace(job, limited=event)
        case e.RetriesUpdated():
            reason = job.reason if job.hold else event.reason
            return replace(
                job, retries=event.retries, tried=event.tried, wake_at=event.wake_at, reason=reason
            )
        case e.Held():
            return replace(
                job, hold=event.status, reason=event.reason, fix=event.fix, gently=event.gently, wake_at=None
            )
        case e.Released():
            free = replace(job, hold=None, reason=None, room_wanted=None, wake_at=None, resumed=True)
            free = replace(free, tracking=replace(job.tracking, paused=False))
            return replace(free, retries=0, tried=(), limited=None, progress=job.progress.without_failures())

        # Operations and landings.
        case e.OperationSet():
            return replace(job, operation=event.operation, refusal=None if event.operation else job.refusal)
        case e.OperationRefused():
            bounced = job.bounced or job.landing is not None
            return replace(job, operation=None, landing=None, refusal=event.why, bounced=bounced)
        case e.LandingUpdated():
            return replace(job, landing=event.landing, bounced=job.bounced and not event.landing)
        case e.QueueUpdated():
            return replace(job, queued=event.entry)
        case e.DoubtsTold():
            return replace(job, doubts_told=event.ids)
        case e.TargetBranchSet():
            return replace(job, onto=event.onto)
        case e.Landed():
            landed = replace(job, landed=event.commit, landed_on=event.base, landed_with=event.with_job)
            return replace(landed, landed_at=job.step, queued=None)
        case e.CheckpointsFreed():
            return replace(job, checkpoints_freed=True)
        case e.PullRequestUpdated():
            return replace(job, pull=event.pull, tracking=replace(job.tracking, tries=0, trouble=None))
        case e.TrackingUpdated():
            return replace(job, tracking=event.tracking)

        # These reach only the store's tables.
        case (
            e.NoteAdded()
            | e.NoteRetracted()
            | e.Reviewed()
            | e.EffectStarted()
            | e.EffectSettled()
            | e.FailureLabelled()
            | e.CommentsTaken()
        ):
            return job
        case _:
            assert_never(event)


def _copied(job: Job) -> Job:
    """A copy of a history leaves behind the worktree, the processes and the approvals that the job had."""
    return replace(
        job,
        prepared=False,
        worker=LOCAL,
        host=None,
        room_wanted=None,
        files_on=LOCAL,
        stale_worktrees={},
        worktrees_left=(),
        set_up_on=None,
        teardown_due=(),
        attempt=None,
        operation=None,
        landing=None,
        queued=None,
        bounced=False,
        doubts_told=(),
        tracking=Tracking(),
        conversation=None,
        approved_once=(),
        approved_for_job=(),
        writable=(),
        writes_rejected=(),
    )


def _work_taken(job: Job, event: e.ParentFilesTaken) -> Job:
    other = event.job or job.plan.after
    taken = {number: work for number, work in job.taken.items() if number != other}
    if other and event.head:
        taken[other] = Taken(other, event.head, event.step)
    return replace(job, taken=taken)


def _with_part(job: Job, key: str, part: Part | None) -> Job:
    parts = {each.key: each for each in job.progress.parts} | {key: part}
    return replace(job, progress=replace(job.progress, parts=tuple(filter(None, parts.values()))))


def _step_opened(job: Job, event: e.StepOpened) -> Job:
    job = replace(job, step=job.step + 1, at_call=event.call is not None)
    if event.parent is not None:  # a rewind: the approvals were given on other files
        job = replace(job, approved_once=())
    if event.call:
        job = _with_calls(job, job.running_calls | {event.call: job.step})
    return job


def _with_calls(job: Job, calls: dict[str, int]) -> Job:
    return replace(job, attempt=replace(job.attempt, calls=calls)) if job.attempt else job


def _usage_recorded(job: Job, event: e.UsageRecorded) -> Job:
    job = replace(
        job,
        input_tokens=job.input_tokens + event.input_tokens,
        output_tokens=job.output_tokens + event.output_tokens,
    )
    if event.cost_usd is None:
        return job
    conversation = job.conversation
    if conversation:
        conversation = replace(conversation, cost_usd=conversation.cost_usd + event.cost_usd)
    return replace(job, conversation=conversation, cost_usd=(job.cost_usd or 0) + event.cost_usd)


def _feedback_delivered(job: Job, event: e.FeedbackDelivered) -> Job:
    if job.pending_feedback is None or job.pending_feedback > event.step:
        return job
    writer = job.plan.workflow.writer(job.stage)
    if job.stage.reviews and writer and not writer.reviews:  # a reviewer is told too, but cannot act on it
        return job
    return replace(job, pending_feedback=None)


def _request_answered(job: Job, event: e.RequestAnswered) -> Job:
    request = next(request for request in job.requests if request.step == event.step)
    job = replace(job, requests=tuple(other for other in job.requests if other != request))
    if request.about == "write" and event.state == "approved":
        return replace(job, writable=(*job.writable, request.key))
    if request.about == "write" and event.state == "rejected":
        return replace(job, writes_rejected=(*job.writes_rejected, request.key))
    if request.about != "call" or event.state != "approved":
        return job
    if event.scope == "once":
        return replace(job, approved_once=(*job.approved_once, request.key))
    return replace(job, approved_for_job=(*job.approved_for_job, request.sort))


def _attempt_started(job: Job, event: e.AttemptStarted) -> Job:
    if event.task.kind == "setup":
        job = _owing_teardown(job)
    if event.task.kind == "agent":
        job = replace(job, resumed=False)
    attempt = RunningAttempt(job.attempts + 1, event.task, job.step, event.worker)
    return replace(job, attempt=attempt, attempts=attempt.number, wake_at=None, reason=None)


def _owing_teardown(job: Job) -> Job:
    if job.files_on in job.teardown_due:
        return job
    return replace(job, teardown_due=(*job.teardown_due, job.files_on))


def _conversation(job: Job, name: str | None) -> Conversation | None:
    if not name or not job.attempt:
        return None
    spent = job.conversation.cost_usd if job.conversation and job.conversation.id == name else 0
    return Conversation(name, job.stage.name, job.attempt.first_step, spent)


def _stage_changed(job: Job, progress: Progress) -> Job:
    moved = replace(job, progress=progress)
    if progress.stage != job.progress.stage:
        moved = replace(moved, approved_once=())
    if moved.role != job.role:
        moved = replace(moved, limited=None)
    return moved
