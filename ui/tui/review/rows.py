"""A file's diff as rows: its changed lines, the lines around them, and the gaps between."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from typing import Literal, NamedTuple

from ....supervisor.protocol.review import Edit, FileDiff

CONTEXT = 3  # lines, as in git
MOST_SHIFT = 20  # lines that may stand before the one that took another's place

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
            pairs = _pairs(file, edit)
            rows += _side_by_side(edit, pairs, number) if split else _one_above_other(edit, pairs, number)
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


def _pairs(file: FileDiff, edit: Edit) -> Edit:
    """The lines that took each other's place: the shorter side, and the run of the longer that begins most like it."""
    old, new = edit
    size, spare = min(len(old), len(new)), abs(len(old) - len(new))

    def shifted(by: int) -> Edit:
        return Edit(old[by : by + size], new) if len(old) > size else Edit(old, new[by : by + size])

    def likeness(pairs: Edit) -> int:
        letters = zip(file.old[pairs.old[0]].lstrip(), file.new[pairs.new[0]].lstrip(), strict=False)
        return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], letters))

    if not size or not spare:
        return shifted(0)
    return max(map(shifted, range(min(spare, MOST_SHIFT) + 1)), key=likeness)


def _one_above_other(edit: Edit, pairs: Edit, hunk: int) -> Iterator[Row]:
    old, new = edit
    became, was = dict(zip(*pairs, strict=True)), dict(zip(pairs.new, pairs.old, strict=True))
    yield from (Row("removed", line, new.start, hunk, became.get(line)) for line in old)
    yield from (Row("added", old.stop, line, hunk, was.get(line)) for line in new)


def _side_by_side(edit: Edit, pairs: Edit, hunk: int) -> Iterator[Row]:
    old, new = edit
    yield from (Row("removed", line, new.start, hunk) for line in range(old.start, pairs.old.start))
    yield from (Row("added", old.start, line, hunk) for line in range(new.start, pairs.new.start))
    yield from (Row("replaced", left, right, hunk) for left, right in zip(*pairs, strict=True))
    yield from (Row("removed", line, new.stop, hunk) for line in range(pairs.old.stop, old.stop))
    yield from (Row("added", old.stop, line, hunk) for line in range(pairs.new.stop, new.stop))
