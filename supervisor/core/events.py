"""Everything that can happen to a job. These are the stored format: add to them, never change them.

Decisions are events too, so the fold needs no policy, and a later policy cannot rewrite an old history.
"""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from ...adapters.contract import FailureKind
from ..protocol.review import LineComment
from ..protocol.types import (
    LOCAL,
    Hold,
    NoteKind,
    Origin,
    Process,
    SandboxName,
    Scope,
    StepKind,
    StepStatus,
    Subkind,
)
from .checkpoint import Change, GitState, Maker
from .effects import Effect, State
from .plan import Agent, Plan
from .state import Landing, Operation, Part, Progress, PushedPull, QueuedLanding, Request, Task
from .tracking import Tracking
from .workflow import Workflow

Outcome = Literal["passed", "failed", "stopped", "interrupted"]
Routed = Literal["check_failed", "review_failed", "effect_failed", "timeout", "rejected"]
Cause = (
    FailureKind
    | Routed
    | Literal[
        "stall", "loop", "no_result", "invariant", "budget", "halt", "setup", "link", "conflict", "changed"
    ]
)


class Model(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Created(Model):
    type: Literal["created"] = "created"
    plan: Plan


class Forked(Model):
    """The events before this one are a copy of another job's."""

    type: Literal["forked"] = "forked"
    source: int


class Imported(Model):
    """The events before this one came in a bundle. The job's commands do not run until a person accepts them."""

    type: Literal["imported"] = "imported"
    uid: str  # that it had where it came from


class CheckoutMoved(Model):
    """The checkout that the job began in is gone, and this one of the same repository takes its place."""

    type: Literal["checkout_moved"] = "checkout_moved"
    uid: str  # the job's: the event means nothing in a fork's or an import's copy of the history
    repo: str
    common_dir: str


class ImportAccepted(Model):
    type: Literal["accepted"] = "accepted"


class WorktreePrepared(Model):
    """The worktree is ready for work."""

    type: Literal["prepared"] = "prepared"


class SetupChanged(Model):
    """Whether the worktree has its copied files and its set-up."""

    type: Literal["furnished"] = "furnished"
    done: bool


class SetupConfigured(Model):
    """The settings `copy` and `setup` have changed, so the worktree is set up again."""

    type: Literal["setup_configured"] = "setup_configured"
    digest: str


class TornDown(Model):
    type: Literal["torn_down"] = "torn_down"
    worker: str = LOCAL


class WorktreesLeft(Model):
    """The workers that could not be reached to remove the job's worktree."""

    type: Literal["worktrees_left"] = "worktrees_left"
    workers: tuple[str, ...]


class WorkerChosen(Model):
    """Where its attempts run from now on."""

    type: Literal["placed"] = "placed"
    worker: str


class HostChosen(Model):
    """Which of its pool's hosts that is, as the worker `POOL/HOST`."""

    type: Literal["host_chosen"] = "host_chosen"
    worker: str


class RoomWanted(Model):
    """Why it waits for a place in its pool, or None once it has one."""

    type: Literal["room_wanted"] = "room_wanted"
    reason: str | None


class WorktreeEntered(Model):
    """From the next step on, the checkpoints are of this worker's worktree, and the others fall behind."""

    type: Literal["entered"] = "entered"
    worker: str
    caught_up: bool = True


class StepOpened(Model):
    """The only event that numbers a step."""

    type: Literal["opened"] = "opened"
    kind: StepKind
    title: str
    status: StepStatus = "ok"
    text: str = ""
    blob: str | None = None  # the whole text, if `text` is only its start
    agent: str | None = None
    call: str | None = None  # the name under which it will be closed
    tool: str | None = None
    under: str | None = None
    parent: int | None = None
    subkind: Subkind | None = None
    cause: Cause | None = None  # of a fallback: the failure that brought it in


class StepClosed(Model):
    type: Literal["closed"] = "closed"
    call: str
    status: StepStatus
    text: str = ""
    blob: str | None = None


class Checkpointed(Model):
    """Belongs to the latest step."""

    type: Literal["checkpointed"] = "checkpointed"
    changes: tuple[Change, ...] = ()
    git: GitState | None = None
    shared: bool = False
    made_by: Maker = "job"
    merged: tuple[str, ...] = ()  # the paths whose maker is `merge` instead


class NoteAdded(Model):
    type: Literal["noted"] = "noted"
    kind: NoteKind
    text: str
    author: str
    person: bool = False


class NoteRetracted(Model):
    type: Literal["retracted"] = "retracted"
    step: int


class Reviewed(Model):
    """The latest step is the feedback, or the reviewer's report, that holds these comments as text."""

    type: Literal["reviewed"] = "reviewed"
    comments: tuple[LineComment, ...]
    at: int | None = None  # the step that a person reviewed
    agent: str | None = None  # the reviewer, if it was no person


class MessageProposed(Model):
    """The commit message for the whole change. It belongs to the latest step, which is an agent's report."""

    type: Literal["message_proposed"] = "message_proposed"
    text: str


class Amended(Model):
    """The latest step holds the goal too."""

    type: Literal["amended"] = "amended"
    goal: str
    owner: str


class WorkflowAmended(Model):
    """The job's workflow, with other checks. It has every stage that it had."""

    type: Literal["workflow_amended"] = "workflow_amended"
    workflow: Workflow


class FallbackAmended(Model):
    type: Literal["fallback_amended"] = "fallback_amended"
    agents: tuple[Agent, ...]


class TaskFileSeen(Model):
    """The task file, as the owner was last asked about it."""

    type: Literal["sighted"] = "sighted"
    digest: str


class ParentFilesTaken(Model):
    """It has the work of a job that it comes after, or of one of its parts."""

    type: Literal["followed"] = "followed"
    head: str | None  # None once a rewind has taken that away
    job: int | None = None  # None is the plan's `after`
    step: int | None = None


class AncestorsAwaited(Model):
    """The unfinished jobs without which a stale job that it builds on cannot be caught up."""

    type: Literal["ancestors_awaited"] = "ancestors_awaited"
    jobs: tuple[int, ...]


class PartProposed(Model):
    """It replaces any part with that key. The latest step holds its task."""

    type: Literal["part_proposed"] = "part_proposed"
    part: Part


class PartWithdrawn(Model):
    type: Literal["part_withdrawn"] = "part_withdrawn"
    key: str


class PartStarted(Model):
    type: Literal["part_started"] = "part_started"
    step: int  # at which it was proposed
    job: int


class RequestOpened(Model):
    type: Literal["asked"] = "asked"
    request: Request


class RequestAnswered(Model):
    """The latest step is the checkpoint on which it was given."""

    type: Literal["answered"] = "answered"
    step: int  # of the request
    state: str  # approved, rejected, answered or withdrawn
    author: str
    text: str = ""
    scope: Scope = "once"


class ApprovalUsed(Model):
    """A call that was approved once has passed."""

    type: Literal["used"] = "used"
    key: str


class EffectStarted(Model):
    """An effect is intended. If the attempt ends before it is settled, it is unknown."""

    type: Literal["begun"] = "begun"
    effect: Effect
    turn: int


class EffectSettled(Model):
    type: Literal["settled"] = "settled"
    key: str
    state: State
    output: str = ""


class FailureLabelled(Model):
    type: Literal["labelled"] = "labelled"
    attempt: int
    origin: Origin


class FeedbackDelivered(Model):
    """An agent has been given all that people said up to this step."""

    type: Literal["heard"] = "heard"
    step: int


class TodoUpdated(Model):
    type: Literal["listed"] = "listed"
    todo: tuple[tuple[str, str], ...]


class UsageRecorded(Model):
    type: Literal["spent"] = "spent"
    input_tokens: int
    output_tokens: int
    cost_usd: float | None


class AttemptStarted(Model):
    type: Literal["started"] = "started"
    task: Task
    worker: Process


class ProcessSpawned(Model):
    type: Literal["spawned"] = "spawned"
    process: Process


class SandboxChosen(Model):
    """What confines the agent that is starting."""

    type: Literal["sandbox_chosen"] = "sandbox_chosen"
    sandbox: SandboxName


class LinkLost(Model):
    """The running attempt's worker is out of reach. The latest step says for how long it is waited out."""

    type: Literal["unlinked"] = "unlinked"


class ConversationSet(Model):
    """The agent's own conversation, or None when the next attempt must start fresh."""

    type: Literal["conversed"] = "conversed"
    conversation: str | None


class AttemptEnded(Model):
    type: Literal["ended"] = "ended"
    outcome: Outcome
    failure: Cause | None = None
    text: str = ""  # the result, or what went wrong
    resets_at: float | None = None
    commit: str | None = None  # what a landing made
    tree: str | None = None  # the digest of the change that a check ran on
    offline: bool = False
    caveat: str | None = None  # of one that passed: what it left undone
    refused_writes: tuple[str, ...] = ()  # of failed commands: the paths that a person could open to them
    seconds: float = 0  # at work: not asleep, and not waiting for a person


class StageChanged(Model):
    type: Literal["moved"] = "moved"
    progress: Progress


class AgentAssigned(Model):
    type: Literal["assigned"] = "assigned"
    agent: Agent
    role: str = ""


class RetriesUpdated(Model):
    type: Literal["retried"] = "retried"
    retries: int
    tried: tuple[str, ...] = ()  # agents given up on, which a fallback passes over
    wake_at: float | None = None
    reason: str | None = None


class UsageLimitHit(Model):
    """The agent has met its usage limit. The job comes back to it if no other can do the work."""

    type: Literal["limited"] = "limited"
    agent: Agent
    until: float


class Held(Model):
    type: Literal["held"] = "held"
    status: Hold
    reason: str | None = None
    gently: bool = False  # a running call may finish first
    fix: str | None = None  # the command that comes next


class Released(Model):
    type: Literal["released"] = "released"


class OperationSet(Model):
    """None once the operation is carried out."""

    type: Literal["intended"] = "intended"
    operation: Operation | None


class LandingUpdated(Model):
    """How far a landing has got. None when there is none."""

    type: Literal["heading"] = "heading"
    landing: Landing | None


class QueueUpdated(Model):
    """The job's entry in the landing queue. None when it has left that."""

    type: Literal["queue_updated"] = "queue_updated"
    entry: QueuedLanding | None


class DoubtsTold(Model):
    """The doubts about landing that a person has last been told, which a yes therefore answers."""

    type: Literal["doubts_told"] = "doubts_told"
    ids: tuple[str, ...]


class TargetBranchSet(Model):
    """The job has taken in this branch, so that is where it lands."""

    type: Literal["aimed"] = "aimed"
    onto: str


class Landed(Model):
    type: Literal["landed"] = "landed"
    commit: str
    base: str | None = None  # where the branch stood. None is the commit's first parent
    with_job: int | None = None  # the split job whose commit it is, if this is one of its parts


class CheckpointsFreed(Model):
    """The contents of its files are no longer kept. Which paths each step changed still is."""

    type: Literal["checkpoints_freed"] = "checkpoints_freed"


class PullRequestUpdated(Model):
    type: Literal["proposed"] = "proposed"
    pull: PushedPull


class CommentsTaken(Model):
    """These comments and failed checks have become feedback, or the owner has been asked about them."""

    type: Literal["remarked"] = "remarked"
    ids: tuple[str, ...]


class TrackingUpdated(Model):
    type: Literal["tracked"] = "tracked"
    tracking: Tracking


class OperationRefused(Model):
    """An operation or a landing is given up."""

    type: Literal["refused"] = "refused"
    why: str


Event = Annotated[
    Created
    | Forked
    | Imported
    | CheckoutMoved
    | ImportAccepted
    | WorktreePrepared
    | SetupChanged
    | SetupConfigured
    | TornDown
    | WorktreesLeft
    | WorkerChosen
    | HostChosen
    | RoomWanted
    | WorktreeEntered
    | StepOpened
    | StepClosed
    | Checkpointed
    | NoteAdded
    | NoteRetracted
    | Reviewed
    | MessageProposed
    | Amended
    | WorkflowAmended
    | FallbackAmended
    | TaskFileSeen
    | ParentFilesTaken
    | AncestorsAwaited
    | PartProposed
    | PartWithdrawn
    | PartStarted
    | RequestOpened
    | RequestAnswered
    | ApprovalUsed
    | EffectStarted
    | EffectSettled
    | FailureLabelled
    | FeedbackDelivered
    | TodoUpdated
    | UsageRecorded
    | AttemptStarted
    | ProcessSpawned
    | SandboxChosen
    | LinkLost
    | ConversationSet
    | AttemptEnded
    | StageChanged
    | AgentAssigned
    | RetriesUpdated
    | UsageLimitHit
    | Held
    | Released
    | OperationSet
    | LandingUpdated
    | QueueUpdated
    | DoubtsTold
    | TargetBranchSet
    | Landed
    | CheckpointsFreed
    | PullRequestUpdated
    | CommentsTaken
    | TrackingUpdated
    | OperationRefused,
    Field(discriminator="type"),
]
EVENT: TypeAdapter[Event] = TypeAdapter(Event, config=ConfigDict(defer_build=True))
