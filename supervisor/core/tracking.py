"""What `serve` knows of a job's issue and pull request. An event carries it, so it is the stored format."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Origin:
    """The queue that made a job, and its issue there."""

    queue: str
    key: str  # by which the queue knows the issue
    text_withheld: bool = False  # it began without the text, which a stranger had written


@dataclass(frozen=True)
class Tracking:
    origin: Origin | None = None
    withdrawn: bool = False  # its issue has left the queue, or its pull request is closed
    paused: bool = False  # for that reason, and no person has set it going since
    rounds: int = 0  # of feedback from its pull request, since a person last took some with `sync`
    tries: int = 0  # to publish its work, since the last that succeeded
    tried_at: float = 0
    trouble: str | None = None  # why nothing more happens by itself, as its owner was told
