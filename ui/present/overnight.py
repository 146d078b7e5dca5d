"""The day's budget and the tracker queues, as plain text."""

from collections.abc import Sequence
from pathlib import Path

from ...supervisor.protocol.queues import QueueView
from ...supervisor.protocol.text import count
from .wording import cost, joined, line


def spending(spent: float | None, limit: float | None) -> str:
    """Such as "$12.40 of $50.00 today"."""
    return f"{cost(spent or 0)} of {cost(limit)} today" if limit else f"{cost(spent)} today"


def is_spent(spent: float | None, limit: float | None) -> bool:
    return limit is not None and round(spent or 0, 6) >= limit


def describe(queue: QueueView) -> str:
    """Such as "Queue bugs in shop: 3 of 3 jobs open, 5 issues waiting."."""
    if queue.problem:
        state = queue.problem
    elif queue.most:
        state = f"{queue.open} of {count(queue.most, 'job')} open, {count(queue.waiting, 'issue')} waiting."
    else:
        state = f"{count(queue.open, 'job')} watched."
    return line(f"{joined(' in ', queue.title, Path(queue.repo).name)}: {state}", 1000)


def problems(queues: Sequence[QueueView]) -> list[str]:
    return [describe(queue) for queue in queues if queue.problem]


def summary(queues: Sequence[QueueView]) -> list[str]:
    """The lines under a list of jobs. Watched pull requests need none while all is well."""
    return [describe(queue) for queue in queues if queue.name or queue.problem]


def queues_tally(queues: Sequence[QueueView]) -> str:
    """A few words for the top of the screen."""
    if failing := next((queue for queue in queues if queue.problem), None):
        return f"{line(failing.title, 30)} fails: outlast status"
    if not any(queue.name for queue in queues):
        return ""
    return f"{count(sum(queue.waiting for queue in queues), 'issue')} queued"
