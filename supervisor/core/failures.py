"""The answer to each kind of failure."""

from collections.abc import Callable
from dataclasses import replace

from . import events as e
from . import landing
from .job import Job
from .steps import control, enter
from .text import count, headline

FIRST_BACKOFF = 2.0  # seconds; each further retry waits four times as long
LONGEST_BACKOFF = 600.0
UNKNOWN_RESET = 300.0  # how long to wait for a limit that does not say when it ends


def answer(job: Job, ended: e.Ended, now: float) -> list[e.Event]:
    assert ended.failure
    answers = (remedy(job, ended, now) for remedy in REMEDIES[ended.failure])
    return next(filter(None, answers), None) or block(job, ended)


def block(job: Job, ended: e.Ended) -> list[e.Event]:
    mend = MENDS.get(
        ended.failure, "`outlast resume {0}` tries again; `outlast swap {0} AGENT` hands it over"
    )
    reason = f"{ended.failure}: {headline(ended.text, 400).rstrip('.')}. {mend.format(job.id)}."
    return [e.Held(status="blocked", reason=reason)]


# A remedy gives the events that apply it, or None if it is used up.
Remedy = Callable[[Job, e.Ended, float], list[e.Event] | None]


def _retry(job: Job, ended: e.Ended, now: float) -> list[e.Event] | None:
    if job.retries >= job.plan.retries:
        return None
    reason = f"{ended.failure}: retry {job.retries + 1} of {job.plan.retries}"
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
    if agent is None or not job.acting:
        return None
    step = control(f"swap {job.agent.name} → {agent.name}: {ended.failure}", agent=agent.name)
    limited = _first_free(job, ended, now)
    return [step, *filter(None, [limited]), e.Assigned(agent=agent), e.Retried(retries=0, tried=tried)]


def _await_reset(job: Job, ended: e.Ended, now: float) -> list[e.Event] | None:
    limited = _first_free(job, ended, now)
    if limited is None or not job.acting:
        return None
    name = limited.agent.name
    why = (
        headline(ended.text)
        if limited.agent == job.agent
        else f"{job.agent.name} could not stand in for {name}"
    )
    wait = e.Retried(retries=0, wake_at=max(limited.until, now), reason=f"rate_limit: {why}")
    if limited.agent == job.agent:
        return [wait]
    return [
        control(f"swap {job.agent.name} → {name}: {ended.failure}", agent=name),
        e.Assigned(agent=limited.agent),
        wait,
    ]


def _first_free(job: Job, ended: e.Ended, now: float) -> e.Limited | None:
    until = ended.resets_at if ended.resets_at and ended.resets_at > now else now + UNKNOWN_RESET
    just_now = e.Limited(agent=job.agent, until=until) if ended.failure == "rate_limit" else None
    return min(filter(None, [just_now, job.limited]), key=lambda limited: limited.until, default=None)


def _route(job: Job, ended: e.Ended, now: float) -> list[e.Event] | None:
    stage = job.plan.workflow.stage(job.task.name)
    rounds = job.progress.rounds.get(stage.name, 0) + 1
    progress = replace(job.progress, checks="failed", rounds=job.progress.rounds | {stage.name: rounds})
    moved = enter(progress, job.plan.workflow.stage(stage.on_fail or stage.name), job.step + 1)
    if stage.on_fail and rounds < stage.max_rounds:
        return [moved, *landing.sent_back(job, ended.text)]
    text = f"{ended.text} after {count(rounds, 'round')}"
    return [moved, e.Heading(landing=None), *block(job, ended.model_copy(update={"text": text}))]


def _hand_back(job: Job, ended: e.Ended, now: float) -> list[e.Event] | None:
    task = f"The commit that lands this work was turned down. Mend the cause in the files.\n\n{ended.text}"
    return landing.hand_back(job, task, headline(ended.text, 300).rstrip("."))


def _refuse_landing(job: Job, ended: e.Ended, now: float) -> list[e.Event] | None:
    return landing.refuse(job, headline(ended.text, 400)) if job.landing else None


# Tried in order. When all are used up, the job blocks.
REMEDIES: dict[e.Cause, tuple[Remedy, ...]] = {
    "rate_limit": (_fall_back, _await_reset),
    "auth": (_fall_back, _await_reset),
    "not_installed": (_fall_back, _await_reset),
    "context_full": (_start_fresh, _fall_back, _await_reset),
    "provider": (_retry, _fall_back, _await_reset),
    "crash": (_retry, _fall_back, _await_reset),
    "stall": (_retry, _fall_back, _await_reset),
    "check_failed": (_route,),
    "no_result": (),
    "halt": (),
    "setup": (_refuse_landing,),
    "rejected": (_hand_back,),
}
MENDS: dict[e.Cause | None, str] = dict.fromkeys(
    ("check_failed", "no_result", "halt"), "`outlast tell {0} TEXT` answers it and goes on"
)
MENDS["setup"] = "Mend that, then `outlast resume {0}`"
