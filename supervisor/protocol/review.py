"""What a review is made of: a change's files line by line, and comments on them. It must stay cheap to import."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from .frozen import frozen
from .types import LeftOut, Note


@frozen(kw_only=True)
class LineComment:
    """A comment on some lines of a file, or on all of it. It is part of the stored format."""

    path: str
    text: str
    first: int = 0  # counted from 1; 0 means the whole file
    last: int = 0
    code: str = ""  # those lines, as the author saw them
    removed: bool = False  # they are lines that the change took out, numbered as they were before

    @property
    def place(self) -> str:
        if not self.first:
            return self.path
        return f"{self.path}:{self.first}" + (f"-{self.last}" if self.last > self.first else "")


class SentComment(NamedTuple):
    comment: LineComment
    agent: str | None  # the reviewer that made it; None for a person


class Edit(NamedTuple):
    """Lines of the old file, and those that took their place. They are counted from 0."""

    old: range
    new: range


@dataclass(frozen=True, eq=False, kw_only=True)
class FileDiff:
    """One file before and after. Secrets are masked, and every line keeps its number."""

    path: str
    kind: Literal["added", "deleted", "changed", "renamed", "unchanged"]
    version: str = ""  # differs whenever the file's new content or mode does
    old_path: str | None = None  # of a renamed file
    remark: str = ""  # what its lines do not show, such as that it is binary or has become executable
    generated: bool = False  # a lockfile
    old: tuple[str, ...] = ()
    new: tuple[str, ...] = ()
    edits: tuple[Edit, ...] = ()
    added: int = 0
    removed: int = 0


@frozen(kw_only=True)
class ChangeToReview:
    """All that the Review view shows of a job, at one step."""

    job: int
    step: int
    digest: str  # of the change
    whole: tuple[FileDiff, ...]
    round: int  # 1 until a person has reviewed it
    reviewed_at: int | None  # the step that a person last reviewed, or else that of the merge
    bounced: bool  # the landing queue asks about what the agent has changed since that merge
    since_review: tuple[FileDiff, ...]
    comments: tuple[SentComment, ...]  # of that review, and of an agent's after it
    left_out: tuple[LeftOut, ...]
    lessons: tuple[Note, ...]
    rivals: tuple[int, ...]  # once it has landed: the other tries at its work that are still open
