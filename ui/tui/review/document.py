"""All the files of a diff, one below the other, with a cursor. No key's work grows with the size of the change."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import NamedTuple

from ....supervisor.protocol.review import LineComment
from .placing import ShownComment
from .rows import HEADING, Row, spanned
from .section import Section


class Position(NamedTuple):
    file: int
    row: int


class Standing(NamedTuple):
    """A place by its lines, which outlasts a change to the rows."""

    cursor: tuple[Section, Row]
    top: tuple[Section, Row]
    anchor: int | None
    names_only: bool


class Document:
    def __init__(self, sections: Sequence[Section] = ()) -> None:
        self.sections = sections
        self.cursor = self.top = Position(0, 0)
        self.anchor: int | None = None  # the row at which a selection began, in the cursor's file
        self.names_only = False

    # What is where

    def rows(self, file: int) -> Sequence[Row]:
        return (HEADING,) if self.names_only else self.sections[file].rows

    @property
    def section(self) -> Section:
        return self.sections[self.cursor.file]

    @property
    def row(self) -> Row:
        return self.rows(self.cursor.file)[self.cursor.row]

    @property
    def selected(self) -> range:
        """Rows of the cursor's file. Without a selection, the cursor's own."""
        ends = self.cursor.row, self.cursor.row if self.anchor is None else self.anchor
        return range(min(ends), max(ends) + 1)

    @property
    def selected_lines(self) -> list[Row]:
        rows = self.rows(self.cursor.file)
        return [rows[index] for index in self.selected if rows[index].has_old or rows[index].has_new]

    def walk(self, start: Position, by: int) -> Iterator[Position]:
        """From `start` itself to the end, or with -1, to the beginning."""
        for file in range(start.file, len(self.sections) if by > 0 else -1, by):
            length = len(self.rows(file))
            first = min(start.row, length - 1) if file == start.file else 0 if by > 0 else length - 1
            yield from (Position(file, row) for row in range(first, length if by > 0 else -1, by))

    def comment_here(self) -> LineComment:
        """Without its text. It is on the new lines if any are selected, and on the file if no line is."""
        file, rows = self.section.file, self.selected_lines
        if not rows:
            return LineComment(path=file.path, text="")
        old, new = spanned(rows)
        lines = new or old
        code = (file.new if new else file.old)[lines.start : lines.stop]
        return LineComment(
            path=file.path,
            first=lines.start + 1,
            last=lines.stop,
            code="\n".join(code),
            removed=not new,
            text="",
        )

    # Moving

    def go(self, to: Position) -> None:
        if to.file != self.cursor.file:
            self.anchor = None
        self.cursor = to

    def move(self, by: int) -> None:
        """A selection stays within its file."""
        *_, to = islice(self.walk(self.cursor, 1 if by > 0 else -1), abs(by) + 1)
        if self.anchor is not None and to.file != self.cursor.file:
            to = Position(self.cursor.file, len(self.rows(self.cursor.file)) - 1 if by > 0 else 0)
        self.go(to)

    def first_change(self, file: int) -> Position:
        """The file's heading, if no changed line is shown."""
        changed = (index for index, row in enumerate(self.rows(file)) if row.hunk is not None)
        return Position(file, next(changed, 0))

    def to_first_change(self) -> None:
        if self.sections:
            starts = map(self.first_change, range(len(self.sections)))
            self.go(next((start for start in starts if start.row), Position(0, 0)))

    def next_hunk(self, by: int) -> Position | None:
        """The first line of the next hunk, or with -1, of the one before the cursor."""
        for file in range(self.cursor.file, len(self.sections) if by > 0 else -1, by):
            starts = {row.hunk: index for index, row in reversed(list(enumerate(self.rows(file))))}
            places = sorted(Position(file, index) for hunk, index in starts.items() if hunk is not None)
            ahead = [each for each in places[::by] if (each > self.cursor if by > 0 else each < self.cursor)]
            if ahead:
                return ahead[0]
        return None

    def next_comment(self, by: int) -> Position | None:
        """Round from the end. A folded file with comments counts as one."""
        places = [
            Position(file, index)
            for file, section in enumerate(self.sections)
            if section.comments
            for index, row in enumerate(self.rows(file))
            if section.comments_on(row) or len(self.rows(file)) == 1
        ][::by]
        ahead = (each for each in places if (each > self.cursor if by > 0 else each < self.cursor))
        return next(ahead, places[0] if places else None)

    def find(self, text: str, start: Position, by: int) -> Position | None:
        """The next row that is shown and has the text in any letter case, from `start` itself and round."""
        text, files = text.lower(), len(self.sections)
        for turn in range(files + 1):
            file = (start.file + turn * by) % files
            hits = [
                row for row in self.sections[file].rows_with(text)[::by] if row == 0 or not self.names_only
            ]
            if hits := [row for row in hits if turn or (row - start.row) * by >= 0]:
                return Position(file, hits[0])
        return None

    # Changing what is shown

    def standing(self) -> Standing | None:
        if not self.sections:
            return None
        cursor, top = ((self.sections[each.file], self._row_at(each)) for each in (self.cursor, self.top))
        return Standing(cursor, top, self.anchor, self.names_only)

    def stand(self, standing: Standing | None) -> None:
        """Where this or another diff of the job stood, as nearly as its files allow. Else on the first change."""
        if not standing or not self.sections:
            self.to_first_change()
            return
        self.names_only = standing.names_only
        self.cursor, self.top = self._nearest(*standing.cursor), self._nearest(*standing.top)
        self.anchor = standing.anchor if self.section is standing.cursor[0] else None

    @contextmanager
    def keeping_place(self) -> Generator[None]:
        """Around a change to the rows, so that the cursor stays on its line."""
        standing = self.standing()
        yield
        self.stand(standing)
        self.anchor = None

    def mark(self, comments: Sequence[ShownComment], viewed: Mapping[str, str]) -> None:
        """A file stays viewed only while it is as it was then. Viewing it folds it."""
        by_path = defaultdict[str, list[ShownComment]](list)
        for each in comments:
            by_path[each.comment.path].append(each)
        for section in self.sections:
            file = section.file
            section.set_comments([*by_path.get(file.path, ()), *by_path.get(file.old_path or "", ())])
            is_viewed = viewed.get(file.path) == file.version and file.kind != "unchanged"
            if is_viewed != section.viewed:
                section.viewed, section.folded = is_viewed, is_viewed or section.bulky

    def _row_at(self, position: Position) -> Row:
        rows = self.rows(position.file)
        return rows[min(position.row, len(rows) - 1)]

    def _nearest(self, section: Section, row: Row) -> Position:
        path = section.file.path
        file = min(bisect_left(self.sections, path, key=lambda each: each.file.path), len(self.sections) - 1)
        if self.sections[file].file.path != path:
            return self.first_change(file)
        return Position(file, 0 if self.names_only else self.sections[file].index_of(row))
