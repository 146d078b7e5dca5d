"""A file's diff as rows: its changed lines, the lines around them, and the gaps between."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from ....supervisor.protocol.review import Edit, FileDiff

CONTEXT = 3  # lines, as in git

Kind = Literal["file", "gap", "same", "removed", "added", "replaced"]


class Row(NamedTuple):
    """Only side by side is a line `replaced`. Lines are counted from 0."""

    kind: Kind
    old: int = 0  # on a side where the row has no line, that of the next line
    new: int = 0
    hunk: int | None = None  # of a changed line
    twin: int | None = None  # the line on the other side that its words are compared with
    hidden: int = 0  # lines, of a gap

    @property
    def has_old(self) -> bool:
        return self.kind in ("same", "removed", "replaced")

    @property
    def has_new(self) -> bool:
        return self.kind in ("same", "added", "replaced")


HEADING = Row("file")


def hunks_of(edits: Sequence[Edit]) -> list[list[Edit]]:
    """As in git, edits whose usual context touches are one hunk. More context does not merge them."""
    hunks: list[list[Edit]] = []
    for edit in edits:
        if hunks and edit.new.start - hunks[-1][-1].new.stop <= 2 * CONTEXT:
            hunks[-1].append(edit)
        else:
            hunks.append([edit])
    return hunks


def rows_of(file: FileDiff, *, split: bool, context: int, opened: Iterable[range]) -> list[Row]:
    """`opened` are lines of the new file that are shown even far from a change."""
    shown = bytearray(len(file.new))
    around = (range(edit.new.start - context, edit.new.stop + context) for edit in file.edits)
    for lines in (*around, *opened):
        first, stop = max(lines.start, 0), min(lines.stop, len(shown))
        shown[first:stop] = b"\1" * (stop - first)
    rows, old, new = [HEADING], 0, 0
    for number, hunk in enumerate(hunks_of(file.edits)):
        for edit in hunk:
            rows += _unchanged(shown, range(new, edit.new.start), old - new)
            rows += _side_by_side(edit, number) if split else _one_above_other(edit, number)
            old, new = edit.old.stop, edit.new.stop
    return [*rows, *_unchanged(shown, range(new, len(shown)), old - new)]


def new_line_of(file: FileDiff, old: int) -> int:
    """Where a line of the old file now is, or would be."""
    shift = 0
    for edit in file.edits:
        if old < edit.old.start:
            break
        if old < edit.old.stop:
            return edit.new.start
        shift = edit.new.stop - edit.old.stop
    return old + shift


def spanned(rows: Sequence[Row]) -> Edit:
    """The lines of each side, from the first of these rows to the last."""

    def lines(numbers: list[int], otherwise: int) -> range:
        return range(numbers[0], numbers[-1] + 1) if numbers else range(otherwise, otherwise)

    old = lines([row.old for row in rows if row.has_old], rows[0].old)
    return Edit(old, lines([row.new for row in rows if row.has_new], rows[0].new))


def _unchanged(shown: bytearray, lines: range, shift: int) -> Iterator[Row]:
    line = lines.start
    while line < lines.stop:
        next_shown = shown.find(1, line, lines.stop)
        hidden = (lines.stop if next_shown < 0 else next_shown) - line
        if hidden > 1:  # a single line takes no more room than its gap would
            yield Row("gap", line + shift, line, hidden=hidden)
            line += hidden
        else:
            yield Row("same", line + shift, line)
            line += 1


def _one_above_other(edit: Edit, hunk: int) -> Iterator[Row]:
    old, new = edit
    for index, line in enumerate(old):
        yield Row("removed", line, new.start, hunk, new[index] if index < len(new) else None)
    for index, line in enumerate(new):
        yield Row("added", old.stop, line, hunk, old[index] if index < len(old) else None)


def _side_by_side(edit: Edit, hunk: int) -> Iterator[Row]:
    old, new = edit
    yield from (Row("replaced", left, right, hunk) for left, right in zip(old, new, strict=False))
    yield from (Row("removed", line, new.stop, hunk) for line in old[len(new) :])
    yield from (Row("added", old.stop, line, hunk) for line in new[len(old) :])
