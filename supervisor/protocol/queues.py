"""A tracker queue, as clients see it."""

from .frozen import frozen


@frozen(kw_only=True)
class QueueView:
    """What the last poll found. One with no name stands for a repository's other pull requests."""

    repo: str  # empty for a problem of config.toml itself
    name: str
    open: int  # jobs
    most: int | None
    waiting: int  # issues that have no job yet
    polled_at: float
    problem: str | None

    @property
    def title(self) -> str:
        return f"Queue {self.name}" if self.name else "Polling"
