"""What a supervisor and a worker say to each other.

Each travels as a frame: see frames.py. The worker does one order at a time and ends
it with that order's result, or with `OrderFailed`. Meanwhile it may make requests, each of which gets a `Response`,
in order. An `OpenRequest` is for a person, so its `Decision` comes out of order, or never.

A remote worker is reached through `launch.remote_host`, which prints a greeting, answers a `Hello` with a `Welcome`,
and says `Gone` when all has ended. Git's objects travel as `Pack` frames, ahead of the message that needs them.
"""

# ruff: noqa: RUF012 (pydantic copies defaults)

from typing import Literal

from ...adapters.contract import AgentRule
from ...adapters.profile import Profile
from ..core.checkpoint import Change, Checkpoint, Entry, JobPaths
from ..core.effects import Effect
from ..core.events import AttemptEnded, Cause, Checkpointed, Event, Model
from ..core.plan import Agent, Limits
from ..core.state import Part, Request
from ..core.workflow import Stage
from ..rules.rules import Rules
from .types import LOCAL, Verdict

SILENCE = 30.0  # seconds after which a worker takes its supervisor for lost
BEATS = 15  # heartbeats in that time
GREETING = b"outlast worker "  # and its version, on one line
PIECE = 256 * 1024  # bytes
REMEMBERED = 2_000  # characters by which a check that was tried on the base is known again


# Reaching a remote worker.


class Hello(Model):
    type: Literal["hello"] = "hello"
    place: JobPaths  # on the supervisor's machine
    name: str
    shallow: list[str]  # the commits whose parents the repository lacks
    excludes: str  # what git ignores on the supervisor's machine, beyond the .gitignore files
    filters: list[str]  # the drivers that git runs on the repository's files there


class Welcome(Model):
    type: Literal["welcome"] = "welcome"
    place: JobPaths  # on the worker's
    has: list[str]  # objects that need not be sent


class Gone(Model):
    type: Literal["gone"] = "gone"


class Processes(Model):
    """What a remote worker runs just now, for `ps`."""

    type: Literal["processes"] = "processes"
    rows: list[tuple[int, int, int, str, float, float]]  # the fields of a ProcessView, from `pid` on


class Pack(Model):
    """The payload is a piece of a pack. The last has none, and names the objects that the pack is for."""

    type: Literal["pack"] = "pack"
    pins: set[str] = set()


class Fetch(Model):
    type: Literal["fetch"] = "fetch"
    wanted: set[str]
    had: set[str]


# Any worker's life.


class Assign(Model):
    """The first message: which job this worker is for."""

    type: Literal["assign"] = "assign"
    job: int
    place: JobPaths
    port: int
    subfolder: str
    umask: int | None = None
    name: str = LOCAL
    silence: float = SILENCE
    sandboxed: bool = True
    writable: list[str] = []  # beyond what every job may write; `~` is the worker's home folder
    in_pod: bool = False  # so its disk goes when the job stops


class Heartbeat(Model):
    type: Literal["heartbeat"] = "heartbeat"


# Orders about the files and git, each followed by its result.


class OrderFailed(Model):
    """Ends any order, in place of its result."""

    type: Literal["order_failed"] = "order_failed"
    error: str


class OpenWorktree(Model):
    """Make or repair the worktree, and record it as found. Orders that work in the worktree come after it."""

    type: Literal["open_worktree"] = "open_worktree"
    stored: Checkpoint | None
    restoring: Checkpoint | None
    left: Checkpoint | None = None  # where this worktree stands, if the job may have gone on elsewhere
    moving: bool = False  # the job's latest checkpoint is of another worktree
    watch: bool
    carry: bool  # the checkout's uncommitted files
    pins: set[str]  # that a fork's history needs
    onto: str | None = None  # the branch that the job lands on
    adopted_files: tuple[str, ...] = ()  # those of the carried files that an adopted conversation wrote


class WorktreeOpened(Model):
    type: Literal["worktree_opened"] = "worktree_opened"
    built: bool  # the worktree is new


class CopyFiles(Model):
    type: Literal["copy_files"] = "copy_files"
    patterns: list[str]


class FilesCopied(Model):
    type: Literal["files_copied"] = "files_copied"


class RestoreFiles(Model):
    type: Literal["restore_files"] = "restore_files"
    before: Checkpoint
    target: Checkpoint
    pins: set[str] = set()


class FilesRestored(Model):
    type: Literal["files_restored"] = "files_restored"
    found: Checkpointed  # what it changed, which is not yet recorded
    notices: list[str]


class RecordFiles(Model):
    type: Literal["record_files"] = "record_files"


class FilesRecorded(Model):
    type: Literal["files_recorded"] = "files_recorded"


class CommitWork(Model):
    type: Literal["commit_work"] = "commit_work"
    message: str
    paths: list[str]  # those of the job's change. All others are committed as its base has them


class WorkCommitted(Model):
    type: Literal["work_committed"] = "work_committed"
    notices: list[str]
    conflicts: list[str] = []  # that are not resolved


class MergeBranch(Model):
    type: Literal["merge_branch"] = "merge_branch"
    onto: str
    tip: str | None = None  # if it is not that of our own branch
    pushed: str | None = None  # if that is the pull request's head: the commit that we last pushed there


class MergeJob(Model):
    """Merge another job's work. The result is a `BranchMerged`."""

    type: Literal["merge_job"] = "merge_job"
    job: int
    head: str
    since: str | None  # the head that was taken before
    as_base: bool  # it is a parent, so its work is no part of this job's change


class BranchMerged(Model):
    type: Literal["branch_merged"] = "branch_merged"
    found: Checkpointed  # what it changed, which is not yet recorded
    tip: str | None  # the commit that was merged, if there was anything to merge
    conflicts: tuple[str, ...]
    notices: list[str]


class RevertCommit(Model):
    type: Literal["revert_commit"] = "revert_commit"
    onto: str
    commit: str
    base: str | None  # where the branch stood, if that is not the commit's parent


class RevertMade(Model):
    type: Literal["revert_made"] = "revert_made"
    commit: str


class FastForward(Model):
    type: Literal["fast_forward"] = "fast_forward"
    onto: str
    commit: str
    base: str | None  # where the branch must stand, if that is not the commit's parent
    replaceable: dict[str, Entry]


class FastForwarded(Model):
    type: Literal["fast_forwarded"] = "fast_forwarded"
    arrived: bool  # False if the branch has moved on meanwhile
    spared: list[str]  # files that the user saved in the checkout just then
    only_staged: list[str]  # files whose staged version is kept aside


class SaveUsersFiles(Model):
    type: Literal["save_users_files"] = "save_users_files"
    files: tuple[Change, ...]  # see `JobChange.users_own`
    landed: str | None  # the commit that has replaced them, or None once that is reverted


class UsersFilesSaved(Model):
    type: Literal["users_files_saved"] = "users_files_saved"
    notices: list[str]


class RemoveWorktree(Model):
    """Tear down, and remove the worktree. After an `OpenWorktree`, it refuses if that would lose something."""

    type: Literal["remove_worktree"] = "remove_worktree"
    teardown: str | None
    everything: bool
    archive: bool = False  # the job is over, so its pin need be no ref any more
    later: bool = False  # only move the files to the trash, which the supervisor empties
    left: Checkpoint | None = None  # for a worktree that is behind, in place of an `OpenWorktree`
    keep: list[str] = []  # files to save in aside/
    commands_ran: list[tuple[float, float]] = []  # ignored files that were last saved then need no keeping


class WorktreeRemoved(Model):
    type: Literal["worktree_removed"] = "worktree_removed"
    freed: int  # bytes
    notices: list[str]


class SendFiles(Model):
    """Send these paths of the worktree as a tar file."""

    type: Literal["send_files"] = "send_files"
    paths: list[str]


class ArchivePiece(Model):
    """The payload is the next piece of that file."""

    type: Literal["archive_piece"] = "archive_piece"


class SparePiece(Model):
    """The payload is a piece of a file that no checkpoint holds. A remote worker sends these while an agent works."""

    type: Literal["spare_piece"] = "spare_piece"
    path: str
    mode: int
    offset: int
    last: bool


class FilesSent(Model):
    type: Literal["files_sent"] = "files_sent"
    paths: list[str]  # those that were there


class UndoEffect(Model):
    type: Literal["undo_effect"] = "undo_effect"
    key: str
    command: str


class EffectUndone(Model):
    type: Literal["effect_undone"] = "effect_undone"
    code: int
    output: str


# Orders that start an attempt, their two results, and what a running attempt can be told.


class RunAgent(Model):
    type: Literal["run_agent"] = "run_agent"
    agent: Agent
    profile: Profile
    limits: Limits
    rules: Rules
    agent_rules: list[AgentRule] = []  # from the agent's settings on the supervisor's machine, for another
    stage: Stage
    parts: tuple[Part, ...] | None = None  # those proposed so far, if the stage plans a split
    reserved: list[str]  # the effect keys that belong to stages
    goal: str
    brief: str
    conversation: str | None
    spent: float | None  # on that conversation
    update: str  # sent in place of the brief, if the conversation reopens
    told: int  # the step that both are written at


class BaseTrial(Model):
    """How to try a failing check on the base commit."""

    copied: list[str]
    setup: str | None
    teardown: str | None
    tried: dict[str, bool]


class RunCommands(Model):
    type: Literal["run_commands"] = "run_commands"
    commands: list[tuple[str, str]]  # each after its folder
    limits: Limits
    failure: Cause = "check_failed"
    base: BaseTrial | None = None


class RunWait(Model):
    type: Literal["run_wait"] = "run_wait"
    stage: Stage
    until: float | None
    limits: Limits


class RunEffect(Model):
    type: Literal["run_effect"] = "run_effect"
    effect: Effect
    limits: Limits


class RunSquash(Model):
    """Make the user's own commit of the change, on its base."""

    type: Literal["run_squash"] = "run_squash"
    limits: Limits
    branch: str  # the name that hooks see
    message: str
    keep: list[str]  # the job's commits, if they are to be kept


class RunPublish(Model):
    type: Literal["run_publish"] = "run_publish"
    limits: Limits
    logins: dict[str, str]  # gh's variables, as the person has them now
    target: dict[str, str]
    branch: str
    onto: str
    commit: str
    work: str
    since: str | None
    ours: list[str]  # every commit that the job's landings have made
    step: int  # at which this one was made
    title: str
    body: str
    news: str  # for the comment on an update
    issue: str | None


class AttemptOver(Model):
    """The result of any attempt, unless it is a `TurnEnded`."""

    type: Literal["attempt_over"] = "attempt_over"
    ended: AttemptEnded


class TurnEnded(Model):
    """The result of an agent that ended its turn in good order. The core decides what the verdict means."""

    type: Literal["turn_ended"] = "turn_ended"
    verdict: Verdict | None  # None if it made no report
    text: str  # the report's summary or, with no report, the agent's last words
    seconds: float = 0  # at work: not asleep, and not waiting for a person


class StopAttempt(Model):
    type: Literal["stop_attempt"] = "stop_attempt"
    gently: bool


class StopAtNextCall(Model):
    """The day's budget is spent. The agent may still hand in what it has."""

    type: Literal["stop_at_next_call"] = "stop_at_next_call"


class AllowWrites(Model):
    """The paths that a person has opened to the job. They hold for the programs that start from now on."""

    type: Literal["allow_writes"] = "allow_writes"
    paths: list[str]


class Steer(Model):
    type: Literal["steer"] = "steer"
    text: str
    step: int


# What a worker sends while it works, and the answers.


class Record(Model):
    """Answered once the events are on disk."""

    type: Literal["record"] = "record"
    events: list[Event]


class Query(Model):
    type: Literal["query"] = "query"
    what: Literal["blob", "recall", "brief", "notes", "effect", "command"]
    key: str = ""


class ClaimEffect(Model):
    """Record an effect as intended, with these events. The answer is empty if another has taken the turn."""

    type: Literal["claim_effect"] = "claim_effect"
    effect: Effect
    after: int | None  # the key's turn that the worker has seen; None if any will do
    events: list[Event]


class Response(Model):
    """The payload is what was asked for, or the reason for the refusal."""

    type: Literal["response"] = "response"
    refused: bool = False


class OpenRequest(Model):
    type: Literal["open_request"] = "open_request"
    request_id: int
    request: Request | None  # None when the asker has stopped waiting
    rule: str = ""


class Decision(Model):
    type: Literal["decision"] = "decision"
    request_id: int
    approved: bool
    rejected: bool  # with neither, it is an answer in words
    text: str


class SaveBlob(Model):
    """The payload is the packed blob. There is no answer."""

    type: Literal["save_blob"] = "save_blob"
    blob: str


class LiveText(Model):
    type: Literal["live_text"] = "live_text"
    text: str  # of the message that the model is in the middle of
    outputs: dict[str, str] = {}  # the end of what each running call has printed


AttemptOrder = RunAgent | RunCommands | RunWait | RunEffect | RunSquash | RunPublish
Order = (
    AttemptOrder
    | OpenWorktree
    | CopyFiles
    | RestoreFiles
    | RecordFiles
    | CommitWork
    | MergeBranch
    | MergeJob
    | RevertCommit
    | UndoEffect
    | FastForward
    | SaveUsersFiles
    | RemoveWorktree
    | SendFiles
)
AttemptResult = AttemptOver | TurnEnded
Result = (
    AttemptResult
    | WorktreeOpened
    | FilesCopied
    | FilesRestored
    | FilesRecorded
    | WorkCommitted
    | BranchMerged
    | RevertMade
    | FastForwarded
    | UsersFilesSaved
    | WorktreeRemoved
    | FilesSent
    | EffectUndone
    | OrderFailed
)
ToWorker = (
    Hello
    | Assign
    | Order
    | StopAttempt
    | StopAtNextCall
    | AllowWrites
    | Steer
    | Heartbeat
    | Response
    | Decision
    | Pack
    | Fetch
)
FromWorker = (
    Record
    | SaveBlob
    | Query
    | ClaimEffect
    | OpenRequest
    | LiveText
    | Result
    | Welcome
    | Heartbeat
    | Pack
    | Gone
    | ArchivePiece
    | SparePiece
    | Processes
)
