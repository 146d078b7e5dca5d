"""A job is a fold over its events. The state is bounded: it holds no lists of steps, notes or paths."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, assert_never

from . import events as e
from .plan import Agent, Plan
from .words import Hold, Process, Status
from .workflow import Stage

Chore = Literal["prepare", "advance", "redirect", "sync", "revert", "clear", "remove"]


@dataclass(frozen=True)
class Attempt:
    number: int
    task: e.Task
    first_step: int
    worker: Process
    child: Process | None = None
    calls: dict[str, int] = field(default_factory=dict[str, int])  # the running ones, and their steps


@dataclass(frozen=True)
class Conversation:
    id: str
    stage: str
    told: int  # it knows of everything up to this step
    cost_usd: float


@dataclass(frozen=True)
class Job:
    id: int
    plan: Plan
    progress: e.Progress
    agent: Agent
    seq: int = 1  # how many events made this state
    step: int = -1
    at_call: bool = False  # the latest step is a call
    head: str | None = None  # None until step 0 has its checkpoint
    prepared: bool = False
    furnished: bool = False
    owes_teardown: bool = False  # a set-up has begun, whatever came of it
    hold: Hold | None = None
    gently: bool = False
    reason: str | None = None
    intent: e.Intent | None = None
    landing: e.Landing | None = None
    onto: str | None = None
    landed: str | None = None
    refusal: str | None = None  # why the latest operation was given up
    attempt: Attempt | None = None
    attempts: int = 0
    conversation: Conversation | None = None
    unheard: int | None = None  # the latest feedback, until an agent has it
    retries: int = 0
    tried: tuple[str, ...] = ()
    limited: e.Limited | None = None  # of the agents that met a limit, the one that is free first
    wake_at: float | None = None
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = None

    @property
    def stage(self) -> Stage:
        return self.plan.workflow.stage(self.progress.stage)

    @property
    def task(self) -> e.Task:
        """What the running attempt does, or else the next one."""
        if self.attempt:
            return self.attempt.task
        if not self.furnished:
            return e.Task("set-up", "setup")
        if self.landing:  # the stage stays as it is, so that a landing which comes to nothing changes nothing
            checks = self.plan.workflow.final_checks
            due = checks and self.landing.checked and self.progress.checks != "passed"
            return e.Task(checks.name, "check") if checks and due else e.Task("land", "land")
        return e.Task(self.stage.name, self.stage.kind)

    @property
    def acting(self) -> str | None:
        """The agent, if the task is an agent's."""
        return self.agent.name if self.task.kind == "agent" else None

    @property
    def chore(self) -> Chore | None:
        """What has been begun on disk, and is finished even though the job is held."""
        if self.landing and self.landing.commit:
            return "advance"
        if self.hold == "blocked":
            return None
        if not self.prepared and self.hold != "cancelled":
            return "prepare"
        return self.intent and self.intent.kind

    @property
    def status(self) -> Status:
        if self.attempt:
            return "executing" if self.task.kind in ("agent", "setup") else "verifying"
        if self.hold and not self.chore:
            return self.hold
        return "waiting" if self.wake_at else "queued"


def begin(job: int, plan: Plan) -> Job:
    return Job(job, plan, e.Progress(plan.workflow.stages[0].name), plan.agent, onto=plan.onto)


def apply(job: Job, event: e.Event) -> Job:
    return replace(job, seq=job.seq + 1, **_changes(job, event))


def _changes(job: Job, event: e.Event) -> Mapping[str, object]:
    match event:
        case e.Created():
            raise ValueError("A job is created once, by `begin`.")
        case e.Forked():
            spent = {"input_tokens": 0, "output_tokens": 0, "cost_usd": None}
            place = {"prepared": False, "furnished": False, "owes_teardown": False}
            running = {"attempt": None, "attempts": 0, "intent": None, "conversation": None}
            return {"landing": None, "landed": None, **place, **running, **spent}
        case e.Furnished():
            return {"furnished": event.done, "owes_teardown": job.owes_teardown or event.done}
        case e.TornDown():
            return {"furnished": False, "owes_teardown": False}
        case e.Prepared():
            return {"prepared": True}
        case e.Opened(call=call):
            step = {"step": job.step + 1, "at_call": call is not None}
            return step | _in_attempt(job, calls=_calls(job) | {call: job.step + 1}) if call else step
        case e.Closed():
            return _in_attempt(job, calls={call: n for call, n in _calls(job).items() if call != event.call})
        case e.Checkpointed():
            return {"head": event.git.head} if event.git else {}
        case e.Noted():
            return {"unheard": job.step} if event.kind == "feedback" else {}
        case e.Heard():
            return {"unheard": None} if job.unheard is not None and job.unheard <= event.step else {}
        case e.Listed():
            return {"progress": replace(job.progress, todo=event.todo)}
        case e.Spent():
            own = job.conversation
            return {
                "conversation": own and replace(own, cost_usd=own.cost_usd + (event.cost_usd or 0)),
                "input_tokens": job.input_tokens + event.input_tokens,
                "output_tokens": job.output_tokens + event.output_tokens,
                "cost_usd": job.cost_usd if event.cost_usd is None else (job.cost_usd or 0) + event.cost_usd,
            }
        case e.Started():
            attempt = Attempt(job.attempts + 1, event.task, job.step, event.worker)
            owes = {"owes_teardown": job.owes_teardown or event.task.kind == "setup"}
            return {"attempt": attempt, "attempts": attempt.number, "wake_at": None, "reason": None, **owes}
        case e.Spawned():
            return _in_attempt(job, child=event.process)
        case e.Conversed(conversation=name):
            spent = job.conversation.cost_usd if job.conversation and job.conversation.id == name else 0
            known = name and job.attempt and Conversation(name, job.stage.name, job.attempt.first_step, spent)
            return {"conversation": known or None}
        case e.Ended():
            return {"attempt": None}
        case e.Moved():
            return {"progress": event.progress}
        case e.Assigned():
            limited = None if job.limited and job.limited.agent == event.agent else job.limited
            return {"agent": event.agent, "conversation": None, "limited": limited}
        case e.Limited():
            return {"limited": event}
        case e.Retried():
            return {"retries": event.retries, "tried": event.tried, "wake_at": event.wake_at} | (
                {} if job.hold else {"reason": event.reason}
            )
        case e.Held():
            return {"hold": event.status, "reason": event.reason, "gently": event.gently, "wake_at": None}
        case e.Released():
            cleared = {
                "hold": None,
                "reason": None,
                "wake_at": None,
                "retries": 0,
                "tried": (),
                "limited": None,
            }
            return cleared | {"progress": replace(job.progress, rounds={})}
        case e.Intended(intent=intent):
            return {"intent": intent} | ({"refusal": None} if intent else {})
        case e.Heading():
            return {"landing": event.landing}
        case e.Aimed():
            return {"onto": event.onto}
        case e.Landed():
            return {"landed": event.commit}
        case e.Refused():
            return {"intent": None, "landing": None, "refusal": event.why}
        case _:
            assert_never(event)


def _calls(job: Job) -> dict[str, int]:
    return job.attempt.calls if job.attempt else {}


def _in_attempt(job: Job, **changes: object) -> dict[str, object]:
    return {"attempt": replace(job.attempt, **changes)} if job.attempt else {}
