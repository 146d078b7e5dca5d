"""The vocabulary that clients share with the supervisor. It must stay cheap to import."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from .frozen import frozen

Json = dict[str, Any]

Hold = Literal["paused", "interrupted", "blocked", "completed", "reverted", "cancelled"]
Status = Literal["queued", "planning", "executing", "verifying", "waiting", "waiting_on_input"] | Hold
MOVING: tuple[Status, ...] = ("queued", "planning", "executing", "verifying", "waiting")
ENDED: tuple[Status, ...] = ("completed", "reverted", "cancelled")
STATUSES: tuple[Status, ...] = (*MOVING, "waiting_on_input", "paused", "interrupted", "blocked", *ENDED)

StepKind = Literal[
    "message", "thought", "tool", "files", "note", "check", "request", "effect", "control", "brief", "raw"
]
StepStatus = Literal["running", "ok", "failed", "denied", "interrupted"]
NoteKind = Literal["decision", "assumption", "abandoned", "done", "next", "artifact", "lesson", "feedback"]
ControlKind = Literal[
    "start", "adopt", "fork", "import", "attempt_start", "attempt_end", "swap", "fallback", "rewind", "move",
    "amend", "retract", "label", "commit", "merge", "land", "pull_request", "revert", "undo", "notice",
    "adopted_words", "adopted_text", "drop", "take", "part", "queue",
]  # fmt: skip
ReportKind = Literal["report pass", "report fail", "report halt"]
# What a control step, a note or a raw step is, more exactly. `unheld` comes before a call that passed no barrier.
Subkind = ControlKind | NoteKind | ReportKind | Literal["unheld"]
Verdict = Literal["pass", "fail", "halt"]
Scope = Literal["once", "job", "repo"]  # of an approval
SandboxName = Literal["bwrap", "landlock", "seatbelt", "agent", "off"]  # `agent` is the agent's own
Origin = Literal["spec", "reasoning", "tool", "provider"]
# What a person may want done to a job. `restart` is a resume with a fresh agent, perhaps from an earlier step.
JobAction = Literal[
    "kill", "pause", "resume", "restart", "swap", "rewind", "fork", "take_over", "tell", "amend",
    "drop", "land", "sync", "revert", "cancel", "remove",
]  # fmt: skip

Facet = Literal["class", "agent", "model"]  # what statistics can be grouped by
FACETS: tuple[Facet, ...] = ("class", "agent", "model")
TextFormat = Literal["jsonl", "atif", "markdown"]
ExportFormat = Literal[TextFormat, "bundle"]
MOST_HITS = 50  # that a search gives, unless it is asked for more

LOCAL = "local"  # as the name of a worker: this machine
UNATTENDED_AUTHOR = "--unattended"  # of the refusal that such a job gives itself

TASK_LIMIT = 1_000_000  # bytes, of a task and of each thing that a person says
NOTE_LIMIT = 64_000  # bytes, of an agent's note or report
CUT_TITLE = 2_000  # characters: a call's title of this length is only the start of its command or its paths


class Refusal(Exception):
    """Something that a person asked for cannot be done. The text names the cause and the mend."""


class NeedsConfirmation(Refusal):
    """It would destroy something unsaved, and is done only if the person insists."""


LeftOutReason = Literal["ignored", "large", "unreadable", "submodule", "repository"]
_LEFT_OUT: dict[LeftOutReason, str] = {
    "ignored": "git ignores it",
    "large": "over the size limit",
    "unreadable": "unreadable",
    "submodule": "edits inside a submodule",
    "repository": "a nested repository",
}


@dataclass(frozen=True, order=True)
class LeftOut:
    """Work of a job's that cannot land."""

    path: str
    reason: LeftOutReason

    def __str__(self) -> str:
        return f"{self.path} ({_LEFT_OUT[self.reason]})"


@frozen()
class Overlap:
    """Another open job that changes some of the same files."""

    job: int
    paths: tuple[str, ...]


class Process(NamedTuple):
    """A pid alone could by now be another process."""

    pid: int
    started: float


@frozen()
class Step:
    step: int
    kind: StepKind
    title: str
    status: StepStatus
    agent: str | None
    at: float
    seconds: float | None  # how long a finished call ran
    tool: str | None  # what sort of call: shell, edit, read...
    under: int | None  # the call that started the subagent which made this one
    parent: int | None  # the step that a rewind went back to
    shared: bool  # overlapping calls may have made some of its changes
    undone: bool
    files: list[str]
    subkind: Subkind | None = field(default=None, metadata={"json": None})


@frozen()
class Note:
    step: int
    kind: NoteKind
    text: str
    author: str
    undone: bool = False  # said by a person about work that a rewind took back


@frozen()
class Lesson:
    """A note about a repository, which later jobs are told."""

    id: int
    text: str
    author: str
    job: int | None  # that taught it, and may since have been removed; None if a person added it
    at: float


def require_size(limit: int, what: str, text: str) -> str:
    """Refuse text that is empty or past its limit."""
    if not text.strip():
        raise Refusal(f"The {what} is empty. Give it some text.")
    if len(text.encode()) > limit:
        raise Refusal(f"The {what} is over {limit:,} bytes. Put the long part in a file, and name that.")
    return text


def checkpoints_gone(job: int, landed: str | None) -> Refusal:
    return Refusal(
        f"`gc --older-than` has freed job {job}'s checkpoints. `git show {(landed or '')[:12]}` shows what it "
        f"landed, and `outlast tell {job}` follows it up."
    )


def job_numbers(jobs: Sequence[int]) -> str:
    """Such as "job 1", or "jobs 1, 2 and 3"."""
    *first, last = jobs
    return f"jobs {', '.join(map(str, first))} and {last}" if first else f"job {last}"


def no_such_job(job: int) -> Refusal:
    return Refusal(f"There is no job {job}. `outlast ls` lists the jobs.")


def request_name(request: int) -> str:
    """Such as "r4", so that it is not taken for a job's number."""
    return f"r{request}"


def attempt_outcome(outcome: str, failure: str | None) -> str:
    """For people. A reviewer that finds fault has done its work."""
    if failure == "review_failed":
        return "asks for changes"
    return f"{outcome} ({failure})" if failure else outcome


def settled_by(request: int, about: str) -> str:
    """The commands that fit a request."""
    name = request_name(request)
    if about in ("call", "write", "gate", "landing"):
        return f"`outlast approve {name}` or `outlast reject {name} -m REASON`"
    return f"`outlast answer {name} {'yes|no' if about in ('effect', 'task', 'comment') else 'TEXT'}`"


def no_such_request(request: int) -> Refusal:
    return Refusal(f"There is no request {request_name(request)}. `outlast inbox` lists those that wait.")


def require_step(job: int, step: int, latest: int) -> int:
    if not 0 <= step <= latest:
        raise Refusal(
            f"Job {job} has no step {step}: they run from 0 to {latest}. `outlast trace {job}` lists them."
        )
    return step


def require_utf8(what: str, name: str) -> str:
    """Refuse the name of a folder or a branch that could not be stored or sent as text."""
    try:
        name.encode(errors="surrogateescape").decode()
    except UnicodeError:
        shown = name.encode(errors="surrogateescape").decode(errors="backslashreplace")
        raise Refusal(f"The name of the {what} {shown} is not UTF-8. Rename it, or use another.") from None
    return name
