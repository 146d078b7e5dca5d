"""The parts of a job's state that events carry. Like the events, they are the stored format."""

from dataclasses import dataclass, field, replace
from typing import Literal

from ..protocol.dropping import Unwanted
from ..protocol.types import Hold, request_name, settled_by
from .plan import Agent
from .workflow import StageKind

About = Literal["call", "question", "gate", "no_result", "effect", "task", "comment", "write", "landing"]
# A landing's, in their order: see landing.py. It has either a fast-forward and a clean-up, or is published.
Phase = Literal["wait", "merge", "check", "commit", "fast-forward", "publish", "clean up"]
# `restart` goes on in a fresh conversation, or on another worker. `clear` removes only the worktree.
# `take` brings in the work of other jobs.
OperationKind = Literal[
    "swap", "rewind", "restart", "drop", "sync", "take", "revert", "undo", "clear", "remove"
]


@dataclass(frozen=True)
class Part:
    """One part of a split job's plan."""

    key: str
    title: str
    after: tuple[str, ...] = ()  # the keys of the parts whose work it starts from
    agent: str | None = None  # None is the split job's own
    step: int = 0  # that holds its task


@dataclass(frozen=True)
class Taken:
    """Another job's work, as this one has it."""

    job: int
    head: str
    step: int | None  # the other's. None if only its landed commit was left, or in release 0.2


@dataclass(frozen=True)
class Progress:
    """The part of a job's state that a rewind takes back."""

    stage: str
    since: int = 0  # the step at which this round of the stage began
    rounds: dict[str, int] = field(default_factory=dict[str, int])  # failures, by stage
    result: int | None = None  # the step that holds the last agent stage's result
    checks: Literal["passed", "failed", "none"] = "none"
    todo: tuple[tuple[str, str], ...] = ()
    plan: int | None = None  # the step that holds the result of the last stage that only thought
    setback: int | None = None  # the step that says why the work came back
    until: float | None = None  # when this stage's wait ends
    message: int | None = None  # the step at which an agent last proposed the commit message
    lessons: tuple[int, ...] = ()  # the steps at which agents proposed one
    checked_tree: str | None = None  # the digest of the change on which the final checks have so far passed
    approved_tree: str | None = None  # that of the change which a person approved at the last gate
    left_gate: str | None = None  # the gate that it returns to after the extra review, if it waited at one
    rechecks: int = 0  # how often the checks began again, because the files changed under them
    looped: bool = False  # an agent has been stopped in a loop
    reconnects: int = 0  # tries since the link to the worker was last lost
    lost_links: int = 0
    caveats: dict[str, str] = field(default_factory=dict[str, str])  # what a stage that passed left undone
    parts: tuple[Part, ...] = ()  # the plan of a split job
    parts_missed: tuple[int, ...] = ()  # the parts' jobs of which a person was told that they are given up
    parts_left_out: tuple[int, ...] = ()  # those that the person then chose to do without
    resolving: str | None = None  # the stage to return to, once an agent has resolved other jobs' conflicts

    def without_failures(self) -> "Progress":
        """With every count of failures back at nought."""
        return replace(self, rounds={}, rechecks=0, looped=False, reconnects=0, lost_links=0)


@dataclass(frozen=True)
class Task:
    """What an attempt does: a stage of the workflow, or the set-up before them, or a part of the landing."""

    name: str
    kind: StageKind | Literal["setup", "land", "publish"]


@dataclass(frozen=True)
class PriorHold:
    """Where a job stood before an operation set it going, and returns to if nothing comes of that."""

    status: Hold
    reason: str | None


@dataclass(frozen=True)
class Operation:
    """An operation on both database and disk. It is stored first, so that a crash cannot leave it half done."""

    kind: OperationKind
    author: str = ""
    to: int | None = None  # the step to rewind to
    agent: Agent | None = None
    message: str | None = None
    unwanted: Unwanted | None = None  # what to drop
    onto: str | None = None
    tip: str | None = None  # to merge in place of our own branch `onto`
    of_pull: bool = False  # that commit is the pull request's head, and not a remote's `onto`
    rest: PriorHold | None = None
    taking: tuple[Taken, ...] = ()  # the work that is still to be brought in
    on: str | None = None  # the worker to move to
    force: bool = False  # even if something unsaved is destroyed
    before: int | None = None  # set when the files begin to change: the checkpoint that they start from


@dataclass(frozen=True)
class PushedPull:
    """The job's pull request."""

    url: str
    branch: str
    commit: str  # the last that we pushed
    work: str  # the job's HEAD, of which that is the squash
    step: int  # at which it was made


@dataclass(frozen=True)
class PullTarget:
    """What makes a landing a pull request."""

    target: dict[str, str]  # the tracker's own account of where it goes
    tip: str  # of the remote's branch, on which the commit is made
    since: str | None  # the commit that the pull request had
    commit: str | None = None
    step: int = 0  # at which that was made


@dataclass(frozen=True)
class Landing:
    """A commit on its way to the user's branch. One that reverts has no message."""

    onto: str
    message: str | None
    rest: PriorHold
    checked: bool = True  # False if the person has waived the checks
    commit: str | None = None  # once it is made, the landing is seen through, whatever else happens
    tries: int = 0  # how often it has begun again
    pr: PullTarget | None = None
    tree: str | None = None  # the digest of the change that is to land
    base: str | None = None  # the branch's tip, once that is merged
    keep_commits: bool = False
    place: float | None = None  # in the line for its branch, until its turn has come. The lowest is first
    after: tuple[int, ...] = ()  # the jobs that must land before it joins that line
    issue_read: bool = False  # see queued_issues.py


@dataclass(frozen=True)
class QueuedLanding:
    """A person's wish that the job should land whenever it is finished."""

    place: float  # a time, which it keeps however often it goes back to its agent
    onto: str
    pr: bool = False
    message: str | None = None  # None is the agent's
    checked: bool = True
    keep_commits: bool = False
    yes: bool = False  # what an agent changes after a bounce lands unseen
    answered: tuple[str, ...] = ()  # the ids of the doubts that the person has let pass
    merged_at: int | None = None  # the step of a landing's merge, until a person has seen what came after
    tries: int = 0  # the landings that have begun since a person last had a say


@dataclass(frozen=True)
class Request:
    about: About
    text: str  # the exact call, the question, or a gate's criteria
    why: str
    options: tuple[str, ...] = ()
    key: str = ""  # of the effect; the path to write to; or the call's digest, by which it passes once
    turn: int = 0  # of the effect: an answer says nothing of a later one
    sort: str = ""  # the digest of what an approval for the job or the repository covers
    id: int = 0  # for people; the supervisor gives it
    step: int = 0

    @property
    def name(self) -> str:
        return request_name(self.id)

    @property
    def kind(self) -> str:
        kinds = {"call": "permission", "write": "permission", "gate": "gate", "landing": "gate"}
        return kinds.get(self.about, "question")

    @property
    def subject(self) -> str:
        """What steps say of it. Agents read those, so they hold no comment that the owner has yet to accept."""
        return self.text.partition("\n")[0] if self.about == "comment" else self.text

    @property
    def command(self) -> str:
        return settled_by(self.id, self.about)
