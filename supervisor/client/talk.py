"""What the Talk view reads: a job's transcript, what it is writing now, and what the reply box offers."""

from contextlib import suppress
from typing import NamedTuple

from ..core.checkpoint import File
from ..protocol.live import Live
from ..protocol.types import Step
from ..protocol.views import RequestView
from ..store import transcript
from ..system.git import GitError, list_files
from .client import Client
from .snapshot import Snapshot

MOST_HISTORY = 100


class Excerpt(NamedTuple):
    steps: list[Step]
    more_before: bool
    more_after: bool


class EditSize(NamedTuple):
    added: int = 0  # lines
    removed: int = 0
    old_names: frozenset[str] = frozenset()  # of renamed files, which a step's `files` has under both


def excerpt(snapshot: Snapshot, job: int, step: int | None, reach: int) -> Excerpt:
    """The transcript around a step, or its end."""
    at = snapshot.latest_step(job) if step is None else step
    steps, before, after = transcript.around(snapshot.reader, job, at, reach)
    if not snapshot.supervised:  # then what is stored as running is not
        steps = [snapshot.step(job, each.step) if each.status == "running" else each for each in steps]
    return Excerpt(steps, before, after)


def next_holding(snapshot: Snapshot, job: int, start: int, text: str, *, backward: bool) -> int | None:
    return transcript.next_holding(snapshot.reader, job, start, text, backward=backward)


def request_at(snapshot: Snapshot, job: int, step: int) -> RequestView | None:
    return transcript.request_at(snapshot.reader, job, step)


def agent_at(snapshot: Snapshot, job: int, step: int) -> str:
    return snapshot.reader.state(job, step).agent


def last_lines(snapshot: Snapshot, job: int, end: int) -> list[str]:
    return transcript.last_lines(snapshot.reader, job, end)


def edit_size(snapshot: Snapshot, job: int, step: int) -> EditSize:
    from ..store import diffs

    changes = snapshot.reader.changes(job, step - 1, step)
    counts = diffs.counts(snapshot.reader, job, changes)
    deleted = frozenset(each.path for each in changes if isinstance(each.before, File) and each.after is None)
    return EditSize(
        added=sum(each.added or 0 for each in counts),
        removed=sum(each.removed or 0 for each in counts),
        old_names=deleted - {each.path for each in counts},
    )


def live(client: Client, job: int) -> Live:
    return Live.read(client.home.live(job)) if client.supervisor() else Live()


def history(snapshot: Snapshot, job: int | None) -> list[str]:
    return list(dict.fromkeys(transcript.said_by_people(snapshot.reader, job, MOST_HISTORY)))


def files(snapshot: Snapshot, folder: str, job: int | None) -> list[str]:
    """The paths that a message may name. The job's own come first; git is never run in its worktree."""
    changes = snapshot.work(job, snapshot.latest_step(job)) if job else []
    listed: list[str] = []
    with suppress(GitError):
        listed = list_files(snapshot.job(job).repo if job else folder)
    deleted = {change.path for change in changes if change.kind == "deleted"}
    return [
        path for path in dict.fromkeys([*(each.path for each in changes), *listed]) if path not in deleted
    ]
