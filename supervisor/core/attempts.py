"""An attempt's life: whether it starts, the verdict on it, and where the job goes when it ends."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..protocol.text import headline
from ..protocol.types import Process, Step, Verdict, attempt_outcome
from . import caveats, commit_message, failures, landing, parts_plan, routing, setup, write_access
from . import events as e
from .change import JobChange
from .checkpoint import Change, Checkpoint, Entry, list_paths
from .fold import after
from .job import Job
from .plan import Limits
from .steps import control, enter_stage, notice, unchecked, withdraw
from .workflow import EXTRA_REVIEW


@dataclass(frozen=True)
class Turn:
    """How an agent ended its turn, if it did so in good order."""

    verdict: Verdict | None  # None if it made no report
    text: str  # the report's summary, or else its last words
    seconds: float = 0


@dataclass(frozen=True)
class StageChanges:
    """What the checkpoints show when an agent has finished."""

    any_file: bool = False  # the job's own work has changed in this round of the stage
    by_agents: Sequence[Change] = ()  # since the step that `guarded_since` gives
    denied: Sequence[Step] = ()  # the calls that were denied in this round of the stage


@dataclass(frozen=True)
class RunInvariants:
    """Run these, and then ask `judge_invariants`."""

    commands: tuple[str, ...]
    ended: e.AttemptEnded


@dataclass(frozen=True)
class Commit:
    """Commit the worktree, and then ask `judge_commit`."""

    message: str
    ended: e.AttemptEnded


@dataclass(frozen=True)
class End:
    ended: e.AttemptEnded


def failed(cause: e.Cause, text: str, seconds: float = 0) -> e.AttemptEnded:
    return e.AttemptEnded(outcome="failed", failure=cause, text=text, seconds=seconds)


def limits_left(job: Job, configured: Limits) -> Limits:
    """Budgets and the hold limit are for agents. Checks still run on what was done within them."""
    if not job.running_agent:
        return configured.for_commands()
    time = None if configured.time is None else configured.time - job.seconds
    cost = None if configured.cost_usd is None else configured.cost_usd - (job.cost_usd or 0)
    return replace(configured, time=time, cost_usd=cost)


def skip_if_limited(job: Job, limits: Limits, limited_until: float | None, now: float) -> list[e.Event]:
    """What happens in place of an agent's attempt that could only fail. Empty if it may start."""
    if spent := limits.overspent(0, 0):
        return failures.block(job, failed("budget", spent))
    if limited_until and limited_until > now and not job.resumed:
        text = f"{job.agent.name} is at its usage limit"
        ended = e.AttemptEnded(outcome="failed", failure="rate_limit", text=text, resets_at=limited_until)
        return failures.remedy(job, ended, now)
    return []


def commit_before(job: Job) -> str | None:
    """The message of a commit to make first. An effect that ships HEAD must ship what is in the files."""
    return job.plan.title if job.task.kind == "effect" else None


def start(job: Job, worker: Process) -> list[e.Event]:
    agent = job.running_agent
    title = f"{agent} starts {job.task.name}" if agent else f"{job.task.name} starts"
    events: list[e.Event] = [
        control("attempt_start", title, agent=agent),
        e.AttemptStarted(task=job.task, worker=worker),
    ]
    if agent and job.progress.checks == "passed" and job.stage.name != EXTRA_REVIEW:
        events.append(e.StageChanged(progress=unchecked(job.progress)))
    return events


def guarded_since(job: Job) -> int | None:
    """The step since which agents' changes bear on the verdict. None if they may change anything."""
    if job.stage.read_only:
        return job.progress.since
    return 0 if job.plan.protect else None


def read_only_target(start: Checkpoint, now: Checkpoint, changes: StageChanges) -> Checkpoint | None:
    """What to restore after a read-only stage, if its agent has touched the files or git."""
    if not changes.by_agents and now.git == start.git:
        return None
    before: dict[str, Entry] = {change.path: change.before for change in changes.by_agents}
    return Checkpoint(start.git, now.paths | before)


def read_only_restored(files: e.Checkpointed) -> list[e.Event]:
    return [notice("took back what a read-only stage changed"), files]


def judge(job: Job, result: Turn | e.AttemptEnded, changes: StageChanges) -> RunInvariants | Commit | End:
    """The verdict on an agent's attempt."""
    ended = _ending_of(job, result, changes) if isinstance(result, Turn) else result
    if ended.outcome != "passed" and ended.failure != "no_result":  # a person may accept the latter
        return End(ended)
    if breach := _breach(job, changes.by_agents):
        return End(failed("invariant", breach, ended.seconds))
    if job.stage.invariants:
        return RunInvariants(job.stage.invariants, ended)
    return _accept(job, ended)


def judge_invariants(job: Job, ended: e.AttemptEnded, invariants: e.AttemptEnded) -> Commit | End:
    if invariants.outcome == "passed":
        return _accept(job, ended)
    return End(invariants.model_copy(update={"seconds": ended.seconds}))


def judge_commit(ended: e.AttemptEnded, conflicts: Sequence[str]) -> e.AttemptEnded:
    """No stage passes with a conflict open."""
    if conflicts:
        return failed(
            "conflict", f"The conflicts in {headline(', '.join(conflicts))} are not resolved", ended.seconds
        )
    return ended


def names_tree(job: Job) -> bool:
    """Whether the attempt counts for one tree alone, so that `judge_tree` must be asked."""
    return job.task.kind in ("check", "land")


def judge_tree(job: Job, ended: e.AttemptEnded, before: JobChange, now: JobChange) -> e.AttemptEnded:
    """A check or a commit says nothing of files that changed under it. Nor does a hook that mends files and fails."""
    changed = landing.what_changed(before, now, "the commit" if job.task.kind == "land" else job.task.name)
    if not changed and job.landing and job.landing.tree != now.digest:
        changed = "The files changed after the merge"
    if changed and (ended.outcome == "passed" or ended.failure == "rejected"):
        return failed("changed", changed, ended.seconds)
    return ended.model_copy(update={"tree": now.digest})


def recover(job: Job, now: float, *, cut_off: bool = False) -> list[e.Event]:
    """End an attempt whose worker is gone, or `cut_off` from us."""
    if job.hold or job.operation:
        return conclude(job, e.AttemptEnded(outcome="interrupted"), now)
    if cut_off:
        return conclude(job, failed("link", f"The link to {job.files_on} was lost"), now)
    return conclude(job, failed("crash", "Its worker died"), now)


def conclude(job: Job, ended: e.AttemptEnded, now: float) -> list[e.Event]:
    """End the running attempt, and route the job."""
    if ended.failure == "rate_limit":
        ended = ended.model_copy(update={"resets_at": failures.reset_time(ended, now)})
    if job.task.kind == "wait":  # waiting is not work
        ended = ended.model_copy(update={"seconds": 0})
    events: list[e.Event] = []
    if ended.outcome == "passed" or ended.failure in ("review_failed", "no_result"):
        events += withdraw(job, "call", "write")  # the agent has finished without them
        job = after(job, events)
    events += end(job, ended)
    if job.operation or job.hold == "cancelled":  # a person has already decided what comes next
        return events
    if ended.outcome == "passed":
        events += _passed(job, ended)
    elif ended.failure:
        events += write_access.instead_of_blocking(job, ended, failures.remedy(job, ended, now))
    return events


def end(job: Job, ended: e.AttemptEnded) -> list[e.Event]:
    """End the running attempt, and no more."""
    who = f"{job.running_agent} on {job.task.name}" if job.running_agent else job.task.name
    title = f"{who}: {attempt_outcome(ended.outcome, ended.failure)}"
    if ended.text:
        title += f". {ended.text}"
    step = control("attempt_end", title, ended.text, agent=job.running_agent, ok=not ended.failure)
    return [step, ended.model_copy(update={"text": headline(ended.text)})]


def _ending_of(job: Job, turn: Turn, changes: StageChanges) -> e.AttemptEnded:
    stage = job.stage
    if turn.verdict == "fail" and stage.on_fail:
        return failed("review_failed", f"{job.agent.name} found: {turn.text}".strip(), turn.seconds)
    if turn.verdict in ("fail", "halt"):
        return failed("halt", f"{job.agent.name} reported {turn.verdict}: {turn.text}".strip(), turn.seconds)
    if job.plan.workflow.plans_parts(stage) and (problem := parts_plan.problem(job.progress.parts)):
        return failed("halt", f"The plan cannot be used. {problem}", turn.seconds)
    has_result = bool(turn.text) if stage.read_only else changes.any_file
    if turn.verdict == "pass" or (has_result and not stage.reviews):
        caveat = caveats.of_agent(job, changes.denied, any_file=changes.any_file)
        return e.AttemptEnded(outcome="passed", text=turn.text, seconds=turn.seconds, caveat=caveat)
    lacking = "The review gave no verdict." if stage.reviews else "No report and no change."
    words = f"Its last words: {turn.text}" if turn.text else "It said nothing."
    return failed("no_result", f"{lacking} {words}", turn.seconds)


def _breach(job: Job, changes: Sequence[Change]) -> str | None:
    """What the stage's agent has changed and may not."""
    if job.stage.read_only and changes:
        return f"{job.agent.name} changed {list_paths(changes)} in a read-only stage. That is taken back"
    if protected := job.plan.protected(changes):
        return f"{job.agent.name} changed {list_paths(protected)}, which is protected"
    return None


def _accept(job: Job, ended: e.AttemptEnded) -> Commit | End:
    if not job.stage.read_only:
        summary = ended.text if ended.outcome == "passed" else ""
        return Commit(commit_message.clean(f"{job.plan.title}\n\n{summary}"), ended)
    return End(ended)


def _passed(job: Job, ended: e.AttemptEnded) -> list[e.Event]:
    step = job.step + 1  # the one that ends the attempt
    match job.task.kind:
        case "setup":
            return setup.passed(job, step)
        case "land":
            return landing.committed(job, ended.commit) if job.landing and ended.commit else []
        case "publish":
            return landing.published(job) if job.landing else []
        case "agent":
            return routing.agent_passed(replace(job, progress=caveats.noted(job, ended)), step, step)
        case "check":
            return _check_passed(job, ended.tree, step)
        case _:
            return routing.next_stage(job, caveats.noted(job, ended), step)


def _check_passed(job: Job, tree: str | None, step: int) -> list[e.Event]:
    """The final checks have passed once all of them have, on one tree."""
    final = job.plan.workflow.final_checks
    progress = replace(job.progress, checks="passed", checked_tree=tree)
    if job.landing or job.task.name != job.stage.name:  # a landing runs them all in one attempt
        return [e.StageChanged(progress=progress)]
    if job.stage in final[1:] and tree != job.progress.checked_tree:
        return [enter_stage(job.progress, final[0], step)]
    if job.stage in final[:-1]:
        return routing.next_stage(job, replace(progress, checks="none"), step)
    return routing.next_stage(job, replace(progress, rechecks=0), step)
