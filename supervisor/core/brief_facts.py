"""What a brief is written from. `store/brief_inputs.py` gathers it, with bounded queries."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ..protocol.types import LeftOut, Lesson, Note, Overlap, Step
from .workflow import Stage


class Said(NamedTuple):
    """A message or a thought of an agent's."""

    step: int
    agent: str
    kind: Literal["message", "thought"]
    text: str


class Adopted(NamedTuple):
    """A text from the conversation that the job continues."""

    step: int
    agent: str | None  # None if it is the owner's
    title: str
    text: str


class CheckRun(NamedTuple):
    """The latest run of a command that tests, lints or builds, by an agent or by a check stage."""

    step: int
    command: str
    failed: bool | None  # None if the exit code was another command's
    output: str
    decisive: bool = False  # it is the check that sent the work back


class Look(NamedTuple):
    """A call that read or searched, and what it showed."""

    step: int
    title: str
    output: str


class FileDiff(NamedTuple):
    path: str
    verb: Literal["added", "deleted", "modified"]
    counts: tuple[int, int] | None = None  # lines added and removed
    patch: str = ""  # empty if it is long, or of no use to a reader


class Merge(NamedTuple):
    step: int
    title: str
    commits: list[str]  # the newest few, each as its id and subject


class HandEdit(NamedTuple):
    step: int
    files: list[FileDiff]


class Review(NamedTuple):
    step: int
    findings: str


@dataclass(frozen=True)
class BriefInputs:
    """What is known at one step. Lists are oldest first, and all but `said` are bounded."""

    step: int
    goal: str
    task_file: str | None  # that the goal was read from
    stage: Stage
    subfolder: str
    unattended: bool
    instructions: dict[str, str]
    subjects: list[str]  # of the repository's recent commits
    message: str  # the commit message that an agent has proposed

    # What people and earlier stages have said.
    said: list[Note]
    plan: str
    result: str
    setback: str
    told_endings: set[int]  # the steps that hold those three
    reviews: list[Review]  # this stage's earlier ones
    effects: list[str]
    lessons: list[Lesson]  # those that bear on this job, the best last

    # The conversation that the job was made from.
    adopted_words: list[Adopted]  # what was said before the goal
    adopted_texts: list[Adopted]  # its summary and its plans

    # What agents have said.
    reasons: list[Note]  # decisions, assumptions, dead ends and proposed lessons
    progress: list[Note]
    older_notes: int  # those beyond the bound
    todo: list[tuple[str, str]]
    messages: list[Said]

    # The files.
    left_out: Sequence[LeftOut]
    base: str
    head: str
    files: list[FileDiff]
    last_changed: dict[str, int]  # the step, by path
    times_read: dict[str, int]
    merges: list[Merge]
    hand_edits: list[HandEdit]
    overlaps: list[tuple[str, Overlap]]  # each after the other job's title

    # The calls.
    checks: list[CheckRun]
    looks: list[Look]
    endings: list[Step]
    cut_off: list[Step]
    failed: list[Step]
    undone: list[Step]
    recent: list[Step]
