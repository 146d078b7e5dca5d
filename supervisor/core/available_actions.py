"""What can be done to a job now, judged from the few facts that a list of jobs has.

Clients use it to offer only what makes sense. The decisions in the rest of the core have the last word, since
they know more, such as feedback that no agent has seen. This module must stay cheap to import.
"""

from functools import cache

from ..protocol.types import MOVING, JobAction, Status

ALWAYS: set[JobAction] = {"fork", "tell", "remove"}
UNTIL_LANDED: set[JobAction] = {"restart", "swap", "rewind", "take_over", "amend", "cancel"}
RESUMABLE: tuple[Status, ...] = ("waiting", "paused", "interrupted", "blocked", "reverted", "cancelled")


@cache
def available_actions(status: Status, *, working: bool, landed: bool, asking: bool) -> frozenset[JobAction]:
    """`working` says that an attempt is open, and `asking` that a request waits for a person."""
    active = status in MOVING or (status == "waiting_on_input" and working)
    actions = set(ALWAYS)
    if active:
        actions.update(("kill", "pause"))
    if landed:
        if status != "reverted":
            actions.add("revert")
        return frozenset(actions)
    actions.update(UNTIL_LANDED)
    if status in RESUMABLE and not asking:
        actions.add("resume")
    if status != "cancelled":
        actions.update(("sync", "drop"))
        if not active and not asking:
            actions.add("land")
    return frozenset(actions)
