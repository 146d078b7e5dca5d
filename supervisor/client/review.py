"""What a person reads in order to review a job, and how their comments are put together."""

from collections.abc import Sequence

from ..core.checkpoint import Change
from ..protocol.review import ChangeToReview, LineComment
from ..protocol.text import count
from ..protocol.types import Refusal
from ..protocol.views import DiffView
from ..store import diffs, interdiff, relations, requests, reviews
from ..store.change import change_at
from ..system import checkouts
from .snapshot import Snapshot


def change_to_review(snapshot: Snapshot, job: int, known: ChangeToReview | None = None) -> ChangeToReview:
    """`known` is an earlier answer, which saves running git while no file has changed."""
    from ..store.file_diffs import file_diffs

    reader, row = snapshot.reader, snapshot.reader.row(job)
    reader.require_checkpoints(job)
    last, change = reviews.last_review(reader, job), change_at(reader, job)
    asked = (each for each in snapshot.pending_requests() if each.job == job and each.about == "landing")
    merged = next((requests.merged_at(reader, job, each.step) for each in asked), None)
    at = merged or last.at
    if known and (known.job, known.digest, known.reviewed_at) == (row.id, change.digest, at):
        whole, since = known.whole, known.since_review
    else:
        whole = file_diffs(reader, job, change.files)
        news = [] if at is None else interdiff.between(reader, job, change_at(reader, job, at), change)
        since = file_diffs(reader, job, news)
    return ChangeToReview(
        job=job,
        step=row.step,
        digest=change.digest,
        whole=whole,
        round=last.rounds + 1,
        reviewed_at=at,
        bounced=bool(merged),
        since_review=since,
        comments=tuple(last.comments),
        left_out=change.left_out,
        lessons=tuple(snapshot.proposed_lessons(job)),
        rivals=tuple(relations.rivals(reader, job)) if row.state.landed else (),
    )


def commit_message(snapshot: Snapshot, job: int) -> str:
    from ..store.commit_message import message_at

    return message_at(snapshot.reader, job, snapshot.latest_step(job))


def diff_since_review(snapshot: Snapshot, job: int, *, stat: bool, paths: Sequence[str]) -> DiffView:
    """Before a first review, all of the change is new."""
    reader = snapshot.reader
    at = reviews.last_review(reader, job).at
    if at is None:
        return snapshot.whole_diff(job, stat=stat, paths=paths)
    changes = interdiff.between(reader, job, change_at(reader, job, at), change_at(reader, job))
    return _rendered(snapshot, job, at, changes, stat, paths)


def diff_against(snapshot: Snapshot, job: int, other: int, *, stat: bool, paths: Sequence[str]) -> DiffView:
    """What would turn the other job's work into this one's."""
    reader = snapshot.reader
    reader.require_checkpoints(other)
    if len({checkouts.common_dir_of(reader.row(each).repo) for each in (job, other)}) > 1:
        raise Refusal(f"Jobs {job} and {other} are of different repositories. Name two jobs of one.")
    changes = interdiff.between(reader, job, change_at(reader, other), change_at(reader, job))
    return _rendered(snapshot, job, 0, changes, stat, paths)


def comment_on(snapshot: Snapshot, job: int, typed: str, folder: str, text: str) -> LineComment:
    """A comment on PATH:N or PATH:N-M, as typed by someone who stands in `folder`, with the code that is there now."""
    from ..insight import blame

    name, first, last = _place(typed)
    path, _ = blame.locate(snapshot.reader, job, f"{name}:{first}", folder)
    lines = [
        line.rstrip("\r") for line in blame.lines_at(snapshot.reader, job, path, snapshot.latest_step(job))
    ]
    if last > len(lines):
        raise Refusal(f"{path} has no line {last} in job {job}: it has {count(len(lines), 'line')}.")
    return LineComment(path=path, first=first, last=last, code="\n".join(lines[first - 1 : last]), text=text)


def step_under_review(snapshot: Snapshot, job: int) -> int:
    """What a comment from the shell marks as reviewed.

    The first comment sets the agent going. Those that follow belong to the same round, or they would mark as
    reviewed what it has written meanwhile.
    """
    view, at = snapshot.job(job), reviews.last_review(snapshot.reader, job).at
    return at if view.active and at is not None else view.step


def _place(typed: str) -> tuple[str, int, int]:
    name, _, numbers = typed.strip().rpartition(":")
    first, dash, last = numbers.partition("-")
    last = last if dash else first
    if not name or not all(each.isdecimal() and len(each) < 10 for each in (first, last)):
        raise Refusal(
            f"{typed!r} names no lines. Give PATH:LINE or PATH:FIRST-LAST, such as src/app.py:12-15."
        )
    if not 1 <= int(first) <= int(last):
        raise Refusal(f"{numbers} is no range of lines. Count from 1, and give the lower number first.")
    return name, int(first), int(last)


def _rendered(
    snapshot: Snapshot, job: int, start: int, changes: list[Change], stat: bool, paths: Sequence[str]
) -> DiffView:
    text = diffs.render(snapshot.reader, job, changes, stat=stat, paths=paths)
    return DiffView(job, start, snapshot.latest_step(job), text, len(changes))
