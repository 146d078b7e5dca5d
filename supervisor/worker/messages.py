"""What a supervisor and a worker say to each other.

A frame is two lengths, a JSON message and a payload of bytes. The worker does one order at a time and ends
it with `Done`. Meanwhile it may make requests, each of which gets an `Answer`, in order.
"""

import asyncio
import struct
from typing import Annotated, Literal, TypeVar

from pydantic import Field, TypeAdapter

from ...adapters.profile import Profile
from ..core.checkpoint import Checkpoint, Entry, Place
from ..core.events import Cause, Checkpointed, Ended, Event, Model
from ..core.plan import Agent, Limits
from ..core.rules import Rules

BEAT = 2.0  # seconds between heartbeats
MISSED_BEATS = 15  # after which a worker takes its supervisor for lost

_LENGTHS = struct.Struct(">II")
T = TypeVar("T")


class Assign(Model):
    """The first message: which job this worker is for."""

    type: Literal["assign"] = "assign"
    job: int
    place: Place
    port: int
    subfolder: str


class Open(Model):
    """Make or mend the worktree, and record it as found. Orders that work in the worktree come after it."""

    type: Literal["open"] = "open"
    stored: Checkpoint | None
    restoring: Checkpoint | None
    watch: bool
    carry: bool  # the checkout's uncommitted files
    pins: set[str]  # that a fork's history needs


class Copy(Model):
    type: Literal["copy"] = "copy"
    patterns: list[str]


class Restore(Model):
    type: Literal["restore"] = "restore"
    before: Checkpoint
    target: Checkpoint


class Work(Model):
    type: Literal["work"] = "work"
    agent: Agent
    profile: Profile
    limits: Limits
    rules: Rules
    read_only: bool
    brief: str
    conversation: str | None
    spent: float | None  # on that conversation
    update: str  # sent in place of the brief, if the conversation reopens
    told: int  # the step that both are written at


class Check(Model):
    type: Literal["check"] = "check"
    commands: tuple[str, ...]
    limits: Limits
    folder: str = ""
    failure: Cause = "check_failed"


class Commit(Model):
    type: Literal["commit"] = "commit"
    message: str


class Merge(Model):
    type: Literal["merge"] = "merge"
    onto: str


class Squash(Model):
    """Make the user's own commit of the work, on the branch's tip."""

    type: Literal["squash"] = "squash"
    limits: Limits
    onto: str
    message: str


class Revert(Model):
    type: Literal["revert"] = "revert"
    onto: str
    commit: str


class Advance(Model):
    type: Literal["advance"] = "advance"
    onto: str
    commit: str
    replaceable: dict[str, Entry]


class Clear(Model):
    """Tear down, and remove the worktree. After an Open, it refuses if that would lose something."""

    type: Literal["clear"] = "clear"
    teardown: str | None
    everything: bool


class Stop(Model):
    type: Literal["stop"] = "stop"
    gently: bool


class Steer(Model):
    type: Literal["steer"] = "steer"
    text: str
    step: int


class Beat(Model):
    type: Literal["beat"] = "beat"


class Answer(Model):
    """The payload is what was asked for, or the reason for the refusal."""

    type: Literal["answer"] = "answer"
    refused: bool = False


class Record(Model):
    """Answered once the events are on disk."""

    type: Literal["record"] = "record"
    events: list[Event]


class Save(Model):
    """The payload is the packed blob. There is no answer."""

    type: Literal["save"] = "save"
    blob: str


class Ask(Model):
    type: Literal["ask"] = "ask"
    what: Literal["blob", "recall", "brief", "notes"]
    key: str = ""


class Done(Model):
    type: Literal["done"] = "done"
    error: str | None = None
    ended: Ended | None = None
    unreported: str | None = None  # the last words of an agent that finished without a report
    found: Checkpointed = Checkpointed()  # what a restore or a merge changed, which is not yet recorded
    commit: str | None = None  # that was merged, made or arrived at
    conflicts: tuple[str, ...] = ()
    built: bool = False  # the worktree is new
    freed: int = 0  # bytes
    notices: list[str] = []  # noqa: RUF012


Order = Open | Copy | Restore | Work | Check | Commit | Merge | Squash | Revert | Advance | Clear
ToWorker = Assign | Order | Stop | Steer | Beat | Answer
FromWorker = Record | Save | Ask | Done
TO_WORKER: TypeAdapter[ToWorker] = TypeAdapter(Annotated[ToWorker, Field(discriminator="type")])
FROM_WORKER: TypeAdapter[FromWorker] = TypeAdapter(Annotated[FromWorker, Field(discriminator="type")])


def frame(message: Model, payload: bytes = b"") -> bytes:
    body = message.model_dump_json().encode()
    return _LENGTHS.pack(len(body), len(payload)) + body + payload


async def receive(reader: asyncio.StreamReader, kinds: TypeAdapter[T]) -> tuple[T, bytes]:
    """Raises EOFError when the other side has gone."""
    body, payload = _LENGTHS.unpack(await reader.readexactly(_LENGTHS.size))
    return kinds.validate_json(await reader.readexactly(body)), await reader.readexactly(payload)
