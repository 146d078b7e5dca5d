"""What the supervisor does next, and where a job goes when an attempt ends."""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal

from . import events as e
from .job import Job
from .steps import control
from .text import count, headline
from .words import Process
from .workflow import Stage

Action = Literal["recover", "prepare", "look", "redirect", "go_back", "sleep", "attempt"]

FIRST_BACKOFF = 2.0  # seconds; each further retry waits four times as long
LONGEST_BACKOFF = 600.0
UNKNOWN_RESET = 300.0  # how long to wait for a limit that does not say when it ends


def next_action(job: Job, now: float) -> Action | None:
    """For a job that has no process. Recovery needs no code of its own, because it asks this too."""
    if job.attempt:
        return "recover"
    if job.hold == "blocked":
        return None
    if not job.prepared:
        return "prepare"
    if job.intent:
        return "redirect"
    if job.hold:
        return None
    if job.unheard is not None and job.stage.kind != "agent":
        return "go_back"
    return "sleep" if job.wake_at and job.wake_at > now else "attempt"


def must_stop(job: Job) -> Literal["now", "gently"] | None:
    """What the running attempt has to be told."""
    if job.intent or (job.hold and not job.gently):
        return "now"
    return "gently" if job.hold else None


def enter(progress: e.Progress, stage: Stage, step: int) -> e.Moved:
    # A pass says nothing about files that an agent is about to change; a failure is why it is asked to.
    stale = stage.kind == "agent" and progress.checks == "passed"
    checks = "none" if stale else progress.checks
    return e.Moved(progress=replace(progress, stage=stage.name, since=step, checks=checks))


def go_back(job: Job) -> e.Moved:
    return enter(job.progress, job.plan.workflow.agent_stage(job.stage), job.step)


def start(job: Job, worker: Process) -> list[e.Event]:
    agent = job.agent.name if job.stage.kind == "agent" else None
    title = f"{agent} starts {job.stage.name}" if agent else f"{job.stage.name} starts"
    return [control(title, agent=agent), e.Started(worker=worker)]


def recover(job: Job, now: float) -> list[e.Event]:
    """End an attempt whose worker is gone."""
    lost = e.Ended(outcome="failed", failure="crash", text="Its worker died")
    return conclude(job, e.Ended(outcome="interrupted") if job.hold or job.intent else lost, now)


def give_up(job: Job, why: str) -> list[e.Event]:
    """The job cannot be worked on at all. Any intent stays, for `resume` to try again."""
    ended = e.Ended(outcome="failed", failure="setup", text=why)
    last = _end(job, ended) if job.attempt else [control(why, why, ok=False)]
    return [*last, *_block(job, ended)]


def unreported(last_words: str, *, changed_files: bool) -> e.Ended:
    """Judge an agent that ended its turn without a report."""
    if changed_files:
        return e.Ended(outcome="passed", text=last_words)
    said = f"Its last words: {last_words}" if last_words else "It said nothing."
    return e.Ended(outcome="failed", failure="no_result", text=f"No report and no change. {said}")


def conclude(job: Job, ended: e.Ended, now: float) -> list[e.Event]:
    """End the running attempt, and route the job."""
    events = _end(job, ended)
    if job.intent:  # a person has already decided what comes next
        return events
    if ended.outcome == "passed":
        return events + _advance(job)
    if ended.failure:
        answers = (remedy(job, ended, now) for remedy in REMEDIES[ended.failure])
        return events + (next(filter(None, answers), None) or _block(job, ended))
    return events


def _end(job: Job, ended: e.Ended) -> list[e.Event]:
    agent = job.agent.name if job.stage.kind == "agent" else None
    who = f"{agent} on {job.stage.name}" if agent else job.stage.name
    cause = f" ({ended.failure})" if ended.failure else ""
    title = f"{who}: {ended.outcome}{cause}" + (f". {ended.text}" if ended.text else "")
    step = control(title, ended.text, agent=agent, ok=not ended.failure)
    return [step, ended.model_copy(update={"text": headline(ended.text)})]


def _advance(job: Job) -> list[e.Event]:
    step = job.step + 1
    if job.stage.kind == "agent":
        progress = replace(job.progress, result=step)
    else:
        progress = replace(job.progress, checks="passed")
    following = job.plan.workflow.after(job.stage)
    if following or job.unheard is not None:
        return [e.Retried(retries=0), enter(progress, following or job.stage, step)]
    return [e.Moved(progress=progress), e.Held(status="completed")]


def _block(job: Job, ended: e.Ended) -> list[e.Event]:
    mend = MENDS.get(
        ended.failure, "`outlast resume {0}` tries again; `outlast swap {0} AGENT` hands it over"
    )
    reason = f"{ended.failure}: {headline(ended.text, 400).rstrip('.')}. {mend.format(job.id)}."
    return [e.Held(status="blocked", reason=reason)]


# A remedy gives the events that apply it, or None if it is used up.
Remedy = Callable[[Job, e.Ended, float], list[e.Event] | None]


def _retry(job: Job, ended: e.Ended, now: float) -> list[e.Event] | None:
    if job.retries >= job.plan.limits.retries:
        return None
    reason = f"{ended.failure}: retry {job.retries + 1} of {job.plan.limits.retries}"
    wake_at = now + min(FIRST_BACKOFF * 4 ** min(job.retries, 10), LONGEST_BACKOFF)
    retry = e.Retried(retries=job.retries + 1, tried=job.tried, wake_at=wake_at, reason=reason)
    # A conversation that has failed twice may itself be the cause.
    return [retry, e.Conversed(conversation=None)] if job.retries else [retry]


def _start_fresh(job: Job, ended: e.Ended, now: float) -> list[e.Event] | None:
    retry = _retry(job, ended, now)
    return retry and [*retry, e.Conversed(conversation=None)]


def _fall_back(job: Job, ended: e.Ended, now: float) -> list[e.Event] | None:
    tried = (*job.tried, job.agent.name)
    agent = next((agent for agent in job.plan.fallback if agent.name not in tried), None)
    if agent is None or job.stage.kind != "agent":
        return None
    step = control(f"swap {job.agent.name} → {agent.name}: {ended.failure}", agent=agent.name)
    return [step, e.Assigned(agent=agent), e.Retried(retries=0, tried=tried)]


def _await_reset(job: Job, ended: e.Ended, now: float) -> list[e.Event] | None:
    wake_at = ended.resets_at if ended.resets_at and ended.resets_at > now else now + UNKNOWN_RESET
    return [e.Retried(retries=job.retries, wake_at=wake_at, reason=f"rate_limit: {headline(ended.text)}")]


def _route(job: Job, ended: e.Ended, now: float) -> list[e.Event] | None:
    stage = job.stage
    rounds = job.progress.rounds.get(stage.name, 0) + 1
    progress = replace(job.progress, checks="failed", rounds=job.progress.rounds | {stage.name: rounds})
    moved = enter(progress, job.plan.workflow.stage(stage.on_fail or stage.name), job.step + 1)
    if stage.on_fail and rounds < stage.max_rounds:
        return [moved]
    text = f"{ended.text} after {count(rounds, 'round')}"
    return [moved, *_block(job, ended.model_copy(update={"text": text}))]


# Tried in order. When all are used up, the job blocks.
REMEDIES: dict[e.Cause, tuple[Remedy, ...]] = {
    "rate_limit": (_fall_back, _await_reset),
    "auth": (_fall_back,),
    "not_installed": (_fall_back,),
    "context_full": (_start_fresh, _fall_back),
    "provider": (_retry, _fall_back),
    "crash": (_retry, _fall_back),
    "stall": (_retry, _fall_back),
    "check_failed": (_route,),
    "no_result": (),
    "halt": (),
    "setup": (),
}
MENDS: dict[e.Cause | None, str] = dict.fromkeys(
    ("check_failed", "no_result", "halt"), "`outlast tell {0} TEXT` answers it and goes on"
)
