"""Where a comment belongs in a diff. Its lines may have moved since it was written, or gone."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from ....supervisor.protocol.review import FileDiff, LineComment

Side = Literal["old", "new"]


class ShownComment(NamedTuple):
    comment: LineComment
    sent: bool
    agent: str | None = None  # the reviewer that made it


def find(comment: LineComment, lines: Sequence[str]) -> range | None:
    """Its code in a file: at its own place, or else at the only one that has it."""
    if not comment.first:
        return None
    code = [line.rstrip("\r") for line in comment.code.split("\n")]

    def is_at(start: int) -> bool:
        return [line.rstrip("\r") for line in lines[start : start + len(code)]] == code

    starts = [comment.first - 1]
    if not is_at(starts[0]):
        starts = [start for start, line in enumerate(lines) if line.startswith(code[0]) and is_at(start)]
    return range(starts[0], starts[0] + len(code)) if len(starts) == 1 else None


def place(shown: ShownComment, file: FileDiff, *, since_review: bool) -> tuple[Side, range] | None:
    """What has changed since a review has the reviewed lines on its old side."""
    sides: list[Side] = ["old"] if shown.comment.removed else ["new"]
    if since_review and shown.sent:
        sides = [] if shown.comment.removed else ["old", "new"]
    for side in sides:
        if lines := find(shown.comment, file.old if side == "old" else file.new):
            return side, lines
    return None


def renumbered(comment: LineComment, file: FileDiff | None) -> LineComment:
    """With the numbers that its lines have now, if they are still there."""
    lines = find(comment, file.new) if file and not comment.removed else None
    return replace(comment, first=lines.start + 1, last=lines.stop) if lines else comment
