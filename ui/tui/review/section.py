"""One file in the Review view: whether it is folded, how much of it is shown, and the comments on it."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from ....supervisor.protocol.review import FileDiff
from . import placing
from .placing import ShownComment, Side
from .rows import CONTEXT, HEADING, Row, hunks_of, new_line_of, rows_of

BIG = 1_000  # changed lines, beyond which a file begins folded
WIDE = 100_000  # or characters in those lines, as in a minified file
GAP_STEP = 20  # lines that open at each end of a gap


class Section:
    def __init__(self, file: FileDiff, *, wide: bool, since_review: bool) -> None:
        self.file, self._since_review = file, since_review
        self.bulky = file.generated or file.added + file.removed > BIG or _characters(file) > WIDE
        self.folded, self.viewed = self.bulky, False
        self.comments: list[ShownComment] = []
        self.revision = 0  # differs whenever a row would be drawn differently
        self.wide = wide  # there is room for two sides
        self._context = CONTEXT
        self._opened: list[range] = []
        self._commented: list[range] = []
        self._anchored: dict[tuple[Side, int] | None, list[ShownComment]] = {}
        self._names = f"{file.old_path or ''} {file.path}".lower()
        self._all_text = "\n".join([self._names, *file.old, *file.new]).lower()

    @property
    def to_view(self) -> bool:
        return not self.viewed and self.file.kind != "unchanged"

    @property
    def split(self) -> bool:
        """A file with only one side has the whole width."""
        return self.wide and bool(self.file.old and self.file.new and self.file.edits)

    @property
    def rows(self) -> Sequence[Row]:
        return (HEADING,) if self.folded else self._unfolded

    @cached_property
    def hunks(self) -> int:
        return len(hunks_of(self.file.edits))

    def rows_with(self, text: str) -> list[int]:
        """`text` is in lower case. Most files lack it altogether, and then their rows need not be made."""
        if text not in self._all_text:
            return []
        old, new = self.file.old, self.file.new
        return [
            index
            for index, row in enumerate(self.rows)
            if (row.kind == "file" and text in self._names)
            or (row.has_old and text in old[row.old].lower())
            or (row.has_new and text in new[row.new].lower())
        ]

    def comments_on(self, row: Row) -> list[ShownComment]:
        """The heading has those on the whole file, and those whose lines are not to be found."""
        if row.kind == "file":
            return [] if self.folded else self._anchored.get(None, [])
        old = self._anchored.get(("old", row.old), []) if row.has_old else []
        return old + (self._anchored.get(("new", row.new), []) if row.has_new else [])

    def is_on_new_side(self, shown: ShownComment, row: Row) -> bool:
        return row.has_new and shown in self._anchored.get(("new", row.new), [])

    def set_comments(self, comments: list[ShownComment]) -> None:
        if comments == self.comments:
            return
        self.comments, self._commented = comments, []
        self._anchored = defaultdict(list)
        for each in comments:
            found = placing.place(each, self.file, since_review=self._since_review)
            self._anchored[(found[0], found[1][-1]) if found else None].append(each)
            if found:
                side, lines = found
                first = lines.start if side == "new" else new_line_of(self.file, lines.start)
                self._commented.append(range(first - CONTEXT, first + len(lines) + CONTEXT))
        self._forget_rows()

    def set_wide(self, wide: bool) -> None:
        if wide != self.wide:
            self.wide = wide
            self._forget_rows()

    def add_context(self, lines: int) -> None:
        self._context = max(CONTEXT, min(self._context + lines, len(self.file.new)))
        if lines < 0:
            self._opened = []
        self._forget_rows()

    def open_gap(self, gap: Row) -> None:
        """From each end that has lines beside it."""
        first, stop = gap.new, gap.new + gap.hidden
        if first > 0:
            self._opened.append(range(first, first + GAP_STEP))
        if stop < len(self.file.new) or first == 0:
            self._opened.append(range(stop - GAP_STEP, stop))
        self._forget_rows()

    def index_of(self, row: Row) -> int:
        """The row that stands for one of other rows, as before a change of context, layout or content."""
        rows = self.rows
        if row.kind == "file":
            return 0
        if row in rows:
            return rows.index(row)
        reaching = (
            index
            for index, each in enumerate(rows)
            if index and each.new + max(each.hidden, 1) > row.new and (each.has_new or not row.has_new)
        )
        return next(reaching, len(rows) - 1)

    @cached_property
    def _unfolded(self) -> list[Row]:
        opened = [*self._opened, *self._commented]
        return rows_of(self.file, split=self.split, context=self._context, opened=opened)

    def _forget_rows(self) -> None:
        self.revision += 1
        vars(self).pop("_unfolded", None)


def _characters(file: FileDiff) -> int:
    sides = ((file.old[old.start : old.stop], file.new[new.start : new.stop]) for old, new in file.edits)
    return sum(sum(map(len, old)) + sum(map(len, new)) for old, new in sides)
