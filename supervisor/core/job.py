"""A job's state, which fold.py makes from its events. It is bounded: it holds no lists of steps, notes or paths."""

from dataclasses import dataclass, field
from typing import Literal

from ..protocol.text import headline
from ..protocol.types import LOCAL, Hold, Process, SandboxName, Status, job_numbers
from . import events as e
from .plan import Agent, Plan
from .state import (
    About,
    Landing,
    Operation,
    OperationKind,
    Phase,
    Progress,
    PushedPull,
    QueuedLanding,
    Request,
    Taken,
    Task,
)
from .tracking import Tracking
from .workflow import Stage

# Work on both the database and the disk. The first three follow from the state; the others are asked for.
DueOperation = Literal["prepare", "return", "advance"] | OperationKind


@dataclass(frozen=True)
class RunningAttempt:
    number: int
    task: Task
    first_step: int
    worker: Process
    child: Process | None = None
    calls: dict[str, int] = field(default_factory=dict[str, int])  # the running ones, and their steps
    link_lost: bool = False


@dataclass(frozen=True)
class Conversation:
    id: str
    stage: str
    knows_up_to: int  # a step
    cost_usd: float


@dataclass(frozen=True)
class Job:
    id: int
    plan: Plan
    progress: Progress
    agents_by_role: dict[str, Agent]  # by role
    seq: int = 1  # how many events made this state
    step: int = -1
    at_call: bool = False  # the latest step is a call
    head: str | None = None  # None until step 0 has its checkpoint
    edited_at: int = 0  # the latest step at which an agent or a person changed a file
    prepared: bool = False
    worker: str = LOCAL  # the worker that runs its attempts
    host: str | None = None  # if that is a pool of hosts: the one that it was last given, as `POOL/HOST`
    room_wanted: str | None = None  # why it waits for a place in that pool
    files_on: str = LOCAL  # the worker whose worktree the latest checkpoint is of
    # The job's worktrees on other workers, and the step at which each was left.
    stale_worktrees: dict[str, int] = field(default_factory=dict[str, int])
    worktrees_left: tuple[str, ...] = ()  # those of them that are unwanted, but could not be reached
    set_up_on: str | None = None  # the worker whose worktree has its copied files and its set-up
    setup_digest: str = ""  # of the settings that its set-up follows; empty if there are none
    teardown_due: tuple[str, ...] = ()  # where a set-up has begun, whatever came of it
    sandbox: SandboxName | None = None  # that of its latest agent
    hold: Hold | None = None
    gently: bool = False
    reason: str | None = None
    fix: str | None = None
    operation: Operation | None = None
    landing: Landing | None = None
    queued: QueuedLanding | None = None
    onto: str | None = None
    bounced: bool = False  # its last landing was given up, or sent the work back
    doubts_told: tuple[str, ...] = ()
    landed: str | None = None
    landed_on: str | None = None  # where the branch stood before that
    landed_at: int | None = None  # the step
    landed_with: int | None = None  # the split job whose commit holds its work
    checkpoints_freed: bool = False
    pull: PushedPull | None = None
    tracking: Tracking = field(default_factory=Tracking)
    refusal: str | None = None  # why the latest operation was given up
    attempt: RunningAttempt | None = None
    attempts: int = 0
    conversation: Conversation | None = None
    pending_feedback: int | None = None  # the latest feedback, until an agent has it
    retries: int = 0
    tried: tuple[str, ...] = ()
    limited: e.UsageLimitHit | None = None  # of the agents that met a limit, the one that is free first
    wake_at: float | None = None
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = None
    seconds: float = 0
    resumed: bool = False  # a person has set it going, so it tries its agent even at a known limit
    goal_step: int = 0  # the step that holds the goal
    task_file_digest: str | None = None
    taken: dict[int, Taken] = field(default_factory=dict[int, Taken])  # by job
    parts: dict[int, int] = field(default_factory=dict[int, int])  # their jobs, by the step of the proposal
    behind: tuple[int, ...] = ()  # the unfinished jobs further up the graph, for which it waits too
    requests: tuple[Request, ...] = ()  # those that wait
    approved_once: tuple[str, ...] = ()  # calls that were approved once, and have not been made since
    approved_for_job: tuple[str, ...] = ()  # the sorts of call that need no further approval
    writable: tuple[str, ...] = ()  # the paths that a person has opened to it
    writes_rejected: tuple[str, ...] = ()
    accepted: bool = True  # False while it has commands from a bundle that nobody here has seen

    @property
    def role(self) -> str:
        return self.plan.role(self.plan.workflow.agent_stage(self.stage))

    @property
    def agent(self) -> Agent:
        return self.agents_by_role.get(self.role, self.agents_by_role[""])

    @property
    def ledger(self) -> str:
        return self.plan.ledger or self.plan.place.uid

    @property
    def stage(self) -> Stage:
        return self.plan.workflow.stage(self.progress.stage)

    @property
    def next_worker(self) -> str:
        """The worker for the next attempt. A landing needs the person's identity, hooks and checkout."""
        return LOCAL if self.landing else self.host or self.worker

    @property
    def next_worker_configured(self) -> str:
        """As `next_worker`, but for a host it is its pool."""
        return LOCAL if self.landing else self.worker

    @property
    def phase(self) -> Phase | None:
        """How far its landing has got. Each phase is due until it has left its result in the state."""
        landing, progress = self.landing, self.progress
        if landing is None:
            return "clean up" if self.landed and self.operation else None
        if landing.place is not None:
            return "wait"
        if landing.commit:
            return "fast-forward"
        if landing.pr and landing.pr.commit:
            return "publish"
        if self.operation:
            return "merge"
        passed = progress.checks == "passed" and progress.checked_tree == landing.tree
        return "check" if landing.checked and self.plan.workflow.final_checks and not passed else "commit"

    @property
    def task(self) -> Task:
        """What the running attempt does, or else the next one."""
        if self.attempt:
            return self.attempt.task
        if self.phase == "publish":
            return Task("pull request", "publish")
        if self.set_up_on != self.next_worker and not self.progress.resolving:  # it would stumble on markers
            return Task("set-up", "setup")
        if self.phase == "check":  # the stage stays, so that a landing which comes to nothing changes nothing
            return Task(self.plan.workflow.final_checks[-1].name, "check")
        if self.landing:
            return Task("land", "land")
        return Task(self.stage.name, self.stage.kind)

    @property
    def running_agent(self) -> str | None:
        """The agent, if the task is an agent's."""
        return self.agent.name if self.task.kind == "agent" else None

    @property
    def sent_back_by_feedback(self) -> bool:
        """Whether feedback sends it back from a stage that has no agent to hear it."""
        away = self.pending_feedback is not None and self.stage.kind not in ("agent", "parts")
        return away and self.plan.workflow.writer(self.stage) is not None

    @property
    def part_jobs(self) -> list[int]:
        """The parts of its plan that have been started and not given up, in the order of their making."""
        started = (self.parts.get(part.step) for part in self.progress.parts)
        return sorted(job for job in started if job and job not in self.progress.parts_left_out)

    @property
    def has_parts_to_start(self) -> bool:
        due = self.stage.kind == "parts" and not self.landing
        return due and any(part.step not in self.parts for part in self.progress.parts)

    @property
    def untaken(self) -> list[int]:
        """The jobs whose work it needs at this stage, and lacks."""
        wanted = [*self.plan.parents, *(self.part_jobs if self.stage.kind == "parts" else ())]
        return [job for job in wanted if job not in self.taken]

    @property
    def waits_for(self) -> list[int]:
        """The jobs without whose work it cannot go on. A conflict with those that it has is resolved first."""
        return [] if self.progress.resolving else self.untaken

    @property
    def due_to_land(self) -> bool:
        """Whether it is finished and in the landing queue, so that a landing is to begin."""
        return (
            bool(self.queued) and self.hold == "completed" and not (self.blocking_requests or self.operation)
        )

    @property
    def operation_due(self) -> DueOperation | None:
        """What has been begun on disk, and is finished even though the job is held."""
        if self.phase == "fast-forward":
            return "advance"
        if self.files_on != LOCAL and not self.attempt and (self.hold or self.blocking_requests):
            return "return"  # a person may want to look at the files, or edit them
        if self.hold == "blocked":
            return None
        needs_worktree = self.operation or not self.waits_for  # a thousand jobs may wait, and cost no disk
        if not self.prepared and self.hold != "cancelled" and needs_worktree:
            return "prepare"
        return self.operation.kind if self.operation else None

    @property
    def status(self) -> Status:
        if self.attempt and self.attempt.link_lost:
            return "waiting"
        if self.attempt:
            return (
                "waiting_on_input"
                if self.open_requests("call", "write", "question", "effect")
                else self._activity
            )
        if self.operation_due or self.due_to_land:
            return "queued"
        if self.blocking_requests and self.hold in (None, "interrupted", "completed"):
            return "waiting_on_input"
        if self.hold:
            return self.hold
        return (
            "waiting"
            if self.wake_at or self.room_wanted or self.waits_for or self.phase == "wait"
            else "queued"
        )

    @property
    def status_reason(self) -> str | None:
        """Why it has this status, for a person."""
        status = self.status
        if self.attempt and self.attempt.link_lost:
            return f"There is no link to {self.files_on}. Its worker is given the time to end all that runs there."
        if self.attempt and self.hold and self.gently:
            return "Pausing: the running call may finish."
        if status == "waiting_on_input":
            request = self.blocking_requests[0]
            subject = headline(request.subject).rstrip(".")
            return f"Request {request.name}, a {request.kind}: {subject}. {request.command}."
        if self.phase and self.hold != "reverted" and status in ("queued", "verifying"):
            return f"Landing: {self.phase}."
        if status == "waiting" and self.attempt:
            return f"{self.stage.name} waits for {self.stage.file or 'its command to succeed'}."
        if status == "waiting" and self.room_wanted:
            return self.room_wanted
        if status == "completed" and self.tracking.trouble and not self.landed:
            return self.tracking.trouble
        if status == "waiting" and (others := self._waiting_on_others):
            return others
        return self.reason if status in (self.hold, "waiting") else None

    @property
    def running_calls(self) -> dict[str, int]:
        """Each call that has not ended, and its step."""
        return self.attempt.calls if self.attempt else {}

    @property
    def _waiting_on_others(self) -> str | None:
        if self.landing and self.landing.after:
            return f"It lands after {job_numbers(self.landing.after)}."
        if self.landing and self.phase == "wait":
            return f"It waits for its turn to land on {self.landing.onto}."
        if self.waits_for and self.behind:
            return f"It builds on {job_numbers(self.behind)}, where the work has changed and is not finished."
        if self.waits_for and self.stage.kind == "parts":
            return f"It waits for its parts, {job_numbers(self.waits_for)}."
        if jobs := self.waits_for:
            return f"It starts when {job_numbers(jobs)} {'has' if len(jobs) == 1 else 'have'} completed."
        return None

    @property
    def _activity(self) -> Status:
        kind, stage = self.task.kind, self.stage
        if kind in ("check", "land", "publish") or (kind == "agent" and stage.reviews):
            return "verifying"
        if kind == "agent" and stage.read_only and not self.plan.workflow.read_only:
            return "planning"
        return "waiting" if kind == "wait" else "executing"

    @property
    def blocking_requests(self) -> list[Request]:
        """A tracker queue's job goes on without a stranger's comment, or any passer-by could hold it up."""
        return [each for each in self.requests if not (each.about == "comment" and self.tracking.origin)]

    def open_requests(self, *abouts: About) -> list[Request]:
        return [request for request in self.requests if request.about in abouts]
