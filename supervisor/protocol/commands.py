"""What a client may ask of the supervisor: one class for each verb.

They are plain dataclasses, so that a client starts without pydantic. The supervisor checks each one that
arrives against its class, and rejects a field that the class does not have.
"""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, field
from enum import Enum, auto
from typing import Any, ClassVar, cast

from .dropping import HunkRange
from .frozen import frozen
from .review import LineComment
from .text import unicode
from .types import Json, NoteKind, Origin, Scope, StepStatus


class Sender(Enum):
    PERSON = auto()
    JOB = auto()  # any program inside a job: its agent, its set-up or a check


ANYONE = frozenset(Sender)
PEOPLE = frozenset({Sender.PERSON})

VERBS: dict[str, type["Command"]] = {}
MASKED = "masked"  # in a field's metadata: it holds a person's words, and this is what errors call them


@frozen(kw_only=True)
class Command:
    verb: ClassVar[str]
    senders: ClassVar[frozenset[Sender]]
    # Unless a command is known to run none of a job's programs, an imported job must be accepted first.
    runs_programs: ClassVar[bool] = True
    __pydantic_config__: ClassVar[Any] = {"extra": "forbid"}  # for the supervisor's check

    def __init_subclass__(cls) -> None:
        if "verb" in vars(cls):
            VERBS[cls.verb] = cls


@frozen(kw_only=True)
class JobCommand(Command):
    job: int


@frozen(kw_only=True)
class RequestCommand(Command):
    request: int


# Making a job.


@frozen(kw_only=True)
class AdoptedCall:
    kind: str
    title: str
    status: StepStatus
    output: str


@frozen(kw_only=True)
class AdoptedConversation:
    """A conversation that was begun outside Outlast. The client has masked and cut all of it."""

    agent: str
    id: str
    earlier: tuple[tuple[bool, str], ...]  # what the goal leaves out, and whether each is the person's
    said: tuple[str, ...]  # in dialogs, since the request that is the goal
    summary: str
    approved_plan: str
    proposed_plan: str
    elsewhere: tuple[str, ...]  # sentences on its work that the job does not have
    todo: tuple[tuple[str, str], ...]
    calls: tuple[AdoptedCall, ...]
    last_words: str
    ending: str
    limited: bool
    wrote: tuple[str, ...] = ()  # which of the checkout's uncommitted files


@frozen(kw_only=True)
class Run(Command):
    verb = "run"
    senders = PEOPLE
    goal: str
    repo: str
    base: str  # a commit's id
    onto: str | None
    subfolder: str
    umask: int | None = None
    title: str | None = field(default=None, metadata={MASKED: "title"})
    dirty: bool = False
    read_only: bool = False
    past: AdoptedConversation | None = None
    agent: str | None = None
    model: str | None = None
    fallback: tuple[str, ...] = ()
    checks: tuple[str, ...] = ()
    owner: str | None = None
    task_class: str | None = None
    workflow: str | None = None
    reviewer: str | None = None
    protect: tuple[str, ...] = ()
    unattended: bool = False
    after: tuple[int, ...] = ()
    rivals: tuple[str, ...] = ()  # the agents that race against `agent`, each in a job of its own
    on: str | None = None
    issue: str | None = None  # to read the goal from
    file: str | None = None  # that the goal was read from


@frozen(kw_only=True)
class Fork(JobCommand):
    verb = "fork"
    senders = PEOPLE
    at: int | None = None
    agents: tuple[str, ...] = ()
    message: str | None = field(default=None, metadata={MASKED: "message"})


@frozen(kw_only=True)
class Import(Command):
    verb = "import"
    senders = PEOPLE
    file: str
    repo: str


@frozen(kw_only=True)
class AcceptImport(JobCommand):
    """Does nothing but what any forced command does first: accept an imported job's programs."""

    verb = "accept"
    senders = PEOPLE


# Stopping a job, and sending it another way.


@frozen(kw_only=True)
class Kill(JobCommand):
    verb = "kill"
    senders = PEOPLE
    runs_programs = False


@frozen(kw_only=True)
class Pause(JobCommand):
    verb = "pause"
    senders = PEOPLE
    runs_programs = False


@frozen(kw_only=True)
class Resume(JobCommand):
    verb = "resume"
    senders = PEOPLE
    at: int | None = None
    fresh: bool = False
    on: str | None = None
    message: str | None = field(default=None, metadata={MASKED: "message"})


@frozen(kw_only=True)
class ResumeAll(Command):
    verb = "resume_all"
    senders = PEOPLE


@frozen(kw_only=True)
class Swap(JobCommand):
    verb = "swap"
    senders = PEOPLE
    agent: str
    model: str | None = None
    at: int | None = None
    on: str | None = None
    message: str | None = field(default=None, metadata={MASKED: "message"})


@frozen(kw_only=True)
class Rewind(JobCommand):
    verb = "rewind"
    senders = PEOPLE
    runs_programs = False
    at: int
    message: str | None = field(default=None, metadata={MASKED: "message"})


@frozen(kw_only=True)
class Drop(JobCommand):
    """`dropping.Unwanted` explains the fields. A conflict needs a confirmation, which sends it to the agent."""

    verb = "drop"
    senders = PEOPLE
    step: int | None = None
    paths: tuple[str, ...] = ()
    hunk: HunkRange | None = None
    shown_at: int | None = None


# The record.


@frozen(kw_only=True)
class Tell(JobCommand):
    verb = "tell"
    senders = PEOPLE
    text: str = field(metadata={MASKED: "message"})
    kind: NoteKind = "feedback"


@frozen(kw_only=True)
class Review(JobCommand):
    """A person's comments on the change, which go back to the agent as one batch."""

    verb = "review"
    senders = PEOPLE
    at: int  # the step that was reviewed
    comments: tuple[LineComment, ...] = ()
    text: str | None = field(default=None, metadata={MASKED: "message"})


@frozen(kw_only=True)
class AskForReview(JobCommand):
    verb = "ask_for_review"
    senders = PEOPLE
    agent: str
    model: str | None = None


@frozen(kw_only=True)
class Amend(JobCommand):
    verb = "amend"
    senders = PEOPLE
    goal: str | None = field(default=None, metadata={MASKED: "task"})
    owner: str | None = None
    checks: tuple[str, ...] = ()  # in place of those that it has
    fallback: tuple[str, ...] = ()


@frozen(kw_only=True)
class EditParts(JobCommand):
    verb = "edit_parts"
    senders = PEOPLE
    text: str = field(metadata={MASKED: "plan"})  # as `client.parts.plan_text` gives it


@frozen(kw_only=True)
class Retract(JobCommand):
    verb = "retract"
    senders = PEOPLE
    runs_programs = False
    step: int


@frozen(kw_only=True)
class AddLesson(Command):
    verb = "add_lesson"
    senders = PEOPLE
    runs_programs = False
    repo: str
    text: str = field(metadata={MASKED: "lesson"})


@frozen(kw_only=True)
class RetractLesson(Command):
    verb = "retract_lesson"
    senders = PEOPLE
    runs_programs = False
    repo: str
    lesson: int


@frozen(kw_only=True)
class Label(JobCommand):
    verb = "label"
    senders = PEOPLE
    runs_programs = False
    origin: Origin


@frozen(kw_only=True)
class RecordEdits(JobCommand):
    """Make a step of what a person has edited in a stopped job's worktree."""

    verb = "record_edits"
    senders = ANYONE
    runs_programs = False


@frozen(kw_only=True)
class MoveCheckout(JobCommand):
    """Say where a job's repository is, now that its checkout is gone. A client sends this by itself."""

    verb = "move_checkout"
    senders = PEOPLE
    runs_programs = False
    repo: str


# Settling a request.


@frozen(kw_only=True)
class Approve(RequestCommand):
    verb = "approve"
    senders = PEOPLE
    scope: Scope = "once"
    last_gate: bool = False  # refuse any other request, since a landing is to follow


@frozen(kw_only=True)
class Reject(RequestCommand):
    verb = "reject"
    senders = PEOPLE
    text: str | None = field(default=None, metadata={MASKED: "answer"})


@frozen(kw_only=True)
class Answer(RequestCommand):
    verb = "answer"
    senders = PEOPLE
    text: str = field(metadata={MASKED: "answer"})


# Finishing.


@frozen(kw_only=True)
class Sync(JobCommand):
    verb = "sync"
    senders = PEOPLE
    onto: str | None = None


@frozen(kw_only=True)
class LandingOptions(Command):
    onto: str | None = None
    checked: bool = True
    keep_commits: bool = False
    pr: bool | None = None  # None leaves it to the settings
    message: str | None = field(default=None, metadata={MASKED: "message"})


@frozen(kw_only=True)
class Land(JobCommand, LandingOptions):
    verb = "land"
    senders = PEOPLE


@frozen(kw_only=True)
class QueueLandings(LandingOptions):
    """Have these jobs land, parents first, each as soon as it is finished and its turn has come."""

    verb = "queue_landings"
    senders = PEOPLE
    jobs: tuple[int, ...]
    wait: bool = False  # all must be ready, and the reply comes when each has landed or bounced
    yes: bool = False  # what an agent changes after a bounce lands unseen


@frozen(kw_only=True)
class Revert(JobCommand):
    verb = "revert"
    senders = PEOPLE


@frozen(kw_only=True)
class Cancel(JobCommand):
    verb = "cancel"
    senders = PEOPLE
    runs_programs = False


@frozen(kw_only=True)
class Remove(JobCommand):
    verb = "rm"
    senders = PEOPLE
    runs_programs = False


@frozen(kw_only=True)
class Gc(Command):
    verb = "gc"
    senders = PEOPLE
    older_than: str | None = None  # such as "30d": also free the checkpoints of jobs that landed so long ago


@frozen(kw_only=True)
class Ping(Command):
    """Only starts the supervisor, which brings the database up to date."""

    verb = "ping"
    senders = ANYONE


# On the socket, a command and its reply are each one line of JSON.


@frozen(kw_only=True)
class Caller:
    """Who sends a command."""

    user: str
    env: Mapping[str, Any]  # texts, but a value need not be valid Unicode
    force: bool = False  # go ahead where the command would need a confirmation


@frozen(kw_only=True)
class Reply:
    jobs: list[int] = field(default_factory=list[int])
    notices: list[str] = field(default_factory=list[str])
    freed: int = 0  # bytes
    error: str | None = None
    needs_confirmation: bool = False  # the error gives way to `force`


def encode(command: Command, caller: Caller) -> bytes:
    sender = {"user": caller.user, "env": dict(caller.env), "force": caller.force}
    message = {"verb": command.verb, "fields": _valid(asdict(command)), "caller": sender}
    return json.dumps(message).encode() + b"\n"


def _valid(value: Any) -> Any:
    """An argument with bytes that are not UTF-8 reaches us as lone surrogates, which cannot be stored."""
    match value:
        case str():
            return unicode(value)
        case dict():
            return {name: _valid(item) for name, item in cast(Json, value).items()}
        case list() | tuple():
            return [_valid(item) for item in cast(Iterable[Any], value)]
        case _:
            return value
