"""What comes of a command: the events to append, and what to tell the person who sent it."""

from dataclasses import dataclass, field

from . import events as e


@dataclass(frozen=True)
class Decided:
    events: list[e.Event] = field(default_factory=list[e.Event])
    notices: list[str] = field(default_factory=list[str])
