"""What a tracker gives: issues, pull requests and feedback."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from .quoting import normalise, one_line, quoted

LARGEST_SPEC = 1_000_000  # bytes


class TrackerError(Exception):
    """The message is one line, with the cause and the fix."""


class Tracker(Protocol):
    """A `[trackers.NAME]` table of the configuration."""

    @property
    def match(self) -> Sequence[str]: ...

    @property
    def command(self) -> Sequence[str]: ...


@dataclass(frozen=True)
class Comment:
    author: str
    text: str


@dataclass(frozen=True)
class Remark:
    """A comment, a review or a failed check, worded for an agent."""

    id: str  # changes when a comment is edited, or a check fails on another commit
    text: str
    stranger: str | None = None  # its author, if they are not known to have write access
    written_at: str | None = None  # or last edited, as GitHub writes a time


@dataclass(frozen=True)
class Feedback:
    remarks: list[Remark]  # oldest first
    notices: list[str]  # of what the account may not read


@dataclass(frozen=True)
class Issue:
    url: str
    title: str
    body: str | None
    comments: tuple[Comment, ...] = ()
    author: str = ""
    from_strangers: tuple[Remark, ...] = ()  # comments that are no part of the spec

    def __post_init__(self) -> None:
        refuse_past_limit(self.url, len(self.spec.encode()))

    @property
    def spec(self) -> str:
        """The issue as a job's spec.

        Only the body can give the spec a section: comments are quoted, and a `#` ends the body's last.
        """
        parts = [f"# {one_line(self.title)}", _with_fences_closed(normalise(self.body))]
        if self.comments:
            parts.append("# Comments")
            parts += [f"From {one_line(each.author)}:\n\n{quoted(each.text)}" for each in self.comments]
        opened = f", opened by {one_line(self.author)}" if self.author else ""
        parts += ["# Source", f"<{one_line(self.url)}>{opened}"]
        return "\n\n".join(part for part in parts if part)


@dataclass(frozen=True)
class ListedIssue:
    key: str  # stays the same when its repository is renamed
    name: str  # the URL or key by which it is read


@dataclass(frozen=True)
class PullRequestTarget:
    """Where a branch is pushed, and where its pull request goes."""

    remote: str  # the git remote to push to
    base_remote: str  # the git remote of `repo`
    host: str
    repo: str  # the owner/name that gets the pull request
    head_owner: str  # the owner of `remote`


@dataclass(frozen=True)
class PullRequest:
    url: str
    number: int
    state: Literal["open", "closed", "merged"]
    head: str  # a commit
    merge_commit: str | None  # only once it is merged
    base: str  # a branch


def refuse_past_limit(url: str, size: int) -> None:
    if size > LARGEST_SPEC:
        raise TrackerError(f"{url} has over 1 MB of text: put what matters in a file, and use --file")


def _with_fences_closed(body: str) -> str:
    fences = [mark for line in body.splitlines() if (mark := line.lstrip()[:3]) in ("```", "~~~")]
    return f"{body}\n{fences[-1]}" if len(fences) % 2 else body
