"""The bell and the terminal's title, for a person who is looking elsewhere."""

from ...supervisor.protocol.views import Board
from ..present.groups import group, tally

CALLING = ("blocked", "interrupted", "completed")


def rings(before: Board, after: Board) -> bool:
    return bool(_calls(after) - _calls(before))


def title(board: Board) -> str:
    """Only counts: no text of a job ever reaches an escape sequence."""
    tallies = tally(board.jobs.values())
    name = "! outlast" if "NEEDS YOU" in tallies else "outlast"
    return f"{name}: {', '.join(tallies.values()).replace(' · ', ', ')}" if tallies else name


def _calls(board: Board) -> set[tuple[int, str]]:
    stopped = {
        (n, job.status) for n, job in board.jobs.items() if job.status in CALLING and group(job) != "DONE"
    }
    return stopped | {(request.id, "request") for request in board.requests}
