"""The pane that shows the diff. It lays out one screen of rows from the one at its top, and knows of no others."""

import asyncio
from collections.abc import Callable
from itertools import islice
from typing import ClassVar
from weakref import WeakKeyDictionary

from textual import events
from textual.binding import BindingType
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from ....supervisor.protocol.review import FileDiff
from ..background import in_thread
from ..row_pane import bound
from . import drawing
from .document import Document, Position
from .drawing import Look
from .palette import Palette
from .syntax import Highlighter, Span

MARGIN = 2  # rows kept in view beyond the cursor
MOST_KEPT = 1_024  # drawn rows
SLICE = 0.002  # seconds of highlighting, which is as long as a key can have to wait for it
AFTER_KEY = 0.03  # seconds in which there is none, so that what a key did is drawn first


class DiffPane(Widget, can_focus=True):
    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = [
        bound("up,k", "move(-1)"),
        bound("down,j", "move(1)"),
        bound("pageup", "page(-1)"),
        bound("pagedown", "page(1)"),
        bound("home,g", "end(-1)"),
        bound("end,G", "end(1)"),
    ]

    def __init__(self, moved: Callable[[], None]) -> None:
        super().__init__()
        self.auto_links = False
        self.document, self.needle = Document(), ""
        self._moved = moved
        self._skipped = 0  # lines of the top row that are above the screen
        self._lines: list[tuple[Position, Strip]] = []
        self._cut_off = False  # the last row goes on below the screen
        self._drawn: dict[object, list[Strip]] = {}
        self._palette: Palette
        self._highlighters = WeakKeyDictionary[FileDiff, tuple[Highlighter, Highlighter]]()
        self._uncoloured: list[
            tuple[Highlighter, int]
        ] = []  # the lines in view that still lack their colours
        self._colouring = self._key_came = False

    def on_mount(self) -> None:
        self._palette = Palette(self.app.current_theme)  # pyright: ignore[reportUnknownMemberType]
        self.app.theme_changed_signal.subscribe(self, lambda _: self._recolour())  # pyright: ignore[reportUnknownMemberType]

    def on_resize(self) -> None:
        self.reveal()

    def show(self, document: Document) -> None:
        self.document, self._skipped = document, 0
        self.reveal()

    # Moving

    def action_move(self, by: int) -> None:
        if not self._lines:
            return
        if by > 0 and self._cut_off and self._lines[-1][0] == self.document.cursor == self.document.top:
            self._scroll(1)  # through a row that is taller than the screen
        else:
            self.document.move(by)
            self.reveal()

    def action_page(self, by: int) -> None:
        if not self._lines:
            return
        document = self.document
        height = next((y for y, (position, _) in enumerate(self._lines) if position == document.cursor), 0)
        if self._scroll(by * max(self.size.height - 2, 1), follow=False):
            document.go(self._lines[min(max(height, 1), len(self._lines) - 1)][0])
            self._paint()
            self._moved()
        else:
            self.action_end(by)

    def action_end(self, by: int) -> None:
        if self._lines:
            last = len(self.document.sections) - 1
            self.document.go(Position(0, 0) if by < 0 else Position(last, len(self.document.rows(last)) - 1))
            self.reveal()

    def jump(self, to: Position, *, top: Position | None = None) -> None:
        """Unless it is in view, it comes near the top, with what follows it below."""
        document = self.document
        document.go(to)
        if top or to not in (position for position, _ in self._lines[1:-MARGIN]):
            document.top, self._skipped = top or self._above(to, self.size.height // 4), 0
        self.reveal()

    def reveal(self) -> None:
        """Draw it anew, scrolled as little as shows the cursor."""
        document = self.document
        if document.sections and self.size.height:
            *_, highest = islice(document.walk(document.cursor, -1), MARGIN + 1)
            *_, lowest = islice(document.walk(document.cursor, 1), MARGIN + 1)
            top = min(document.top, highest)
            room = self.size.height - 1  # a file's heading may be pinned above
            top = min(max(top, self._above(lowest, room - len(self._strips(lowest)))), document.cursor)
            if top != document.top or top == document.cursor:
                document.top, self._skipped = top, 0
        self._key_came = True
        self._paint()
        self._moved()

    def on_click(self, event: events.Click) -> None:
        if event.y < len(self._lines):
            self.document.go(self._lines[event.y][0])
            self.reveal()

    def on_mouse_scroll_down(self) -> None:
        self._scroll(3)

    def on_mouse_scroll_up(self) -> None:
        self._scroll(-3)

    def _scroll(self, lines: int, *, follow: bool = True) -> bool:
        """Returns whether it could. With `follow`, a cursor that would leave the screen stays at its edge."""
        if not self._lines or (lines > 0 and not self._cut_off):
            return False
        document, before = self.document, (self.document.top, self._skipped)
        offset = self._skipped + lines
        for position in document.walk(document.top, 1 if lines > 0 else -1):
            height = len(self._strips(position))
            offset += height if position < before[0] else 0
            document.top, self._skipped = position, max(min(offset, height - 1), 0)
            if 0 <= offset < height:
                break
            offset -= height if lines > 0 else 0
        self._key_came = True
        if follow:
            document.go(min(max(document.cursor, document.top), self._lay_out()[-1][0]))
            self._paint()
            self._moved()
        else:
            self._paint()
        return (document.top, self._skipped) != before

    def _above(self, position: Position, lines: int) -> Position:
        """The highest row from which this one is at most so many lines down."""
        top = position
        for each in self.document.walk(position, -1):
            lines -= len(self._strips(each)) if each != position else 0
            if lines < 0:
                break
            top = each
        return top

    # Drawing

    def render_line(self, y: int) -> Strip:
        return (
            self._lines[y][1] if y < len(self._lines) else Strip.blank(self.size.width, self._palette.plain)
        )

    def _paint(self) -> None:
        """Only the lines that no longer look as they were drawn."""
        self._uncoloured = []
        before, self._lines = self._lines, self._lay_out()
        width, height = self.size
        stale = [y for y in range(height) if _strip_at(before, y) is not _strip_at(self._lines, y)]
        if len(stale) > height // 2:
            self.refresh()
        elif stale:
            self.refresh(*(Region(0, y, width, 1) for y in stale))
        if self._uncoloured and not self._colouring:
            self._colouring = True
            self.run_worker(self._colour())

    def _lay_out(self) -> list[tuple[Position, Strip]]:
        document, height = self.document, self.size.height
        lines: list[tuple[Position, Strip]] = []
        if not document.sections or not height:
            return lines
        if document.top.row:
            heading = Position(document.top.file, 0)
            lines.append((heading, self._strips(heading)[0]))
        for position in document.walk(document.top, 1):
            skipped = self._skipped if position == document.top else 0
            lines += [(position, strip) for strip in self._strips(position)[skipped:]]
            if len(lines) > height:
                break
        self._cut_off = len(lines) > height
        return lines[:height]

    def _strips(self, position: Position) -> list[Strip]:
        document = self.document
        section, row = document.sections[position.file], document.rows(position.file)[position.row]
        is_new = row.has_new
        look = Look(
            self.size.width,
            cursor=position == document.cursor,
            selected=document.anchor is not None
            and position.file == document.cursor.file
            and position.row in document.selected,
            needle=self.needle,
            old_colours=self._colours(section.file, 0, row.old)
            if row.has_old and (section.split or not is_new)
            else (),
            new_colours=self._colours(section.file, 1, row.new) if is_new else (),
        )
        key = (section, section.revision, section.folded, section.viewed, document.names_only, row, look)
        if (strips := self._drawn.get(key)) is None:
            if len(self._drawn) > MOST_KEPT:
                self._drawn.clear()
            strips = drawing.draw(section, row, look, self._palette, comments=not document.names_only)
            self._drawn[key] = strips
        return strips

    def _recolour(self) -> None:
        self._palette = Palette(self.app.current_theme)  # pyright: ignore[reportUnknownMemberType]
        self._drawn.clear()
        self._paint()

    # Syntax colour comes after the text, between keys

    def _colours(self, file: FileDiff, side: int, line: int) -> tuple[Span, ...]:
        if file not in self._highlighters:
            self._highlighters[file] = (
                Highlighter(file.old_path or file.path, file.old),
                Highlighter(file.path, file.new),
            )
        highlighter = self._highlighters[file][side]
        spans = highlighter.spans(line)
        if spans is None:
            self._uncoloured.append((highlighter, line))
        return tuple(spans or ())

    async def _colour(self) -> None:
        while self._uncoloured:
            wanted = next((each for each, line in self._uncoloured if each.spans(line) is None), None)
            if self._key_came:
                self._key_came = False
                await asyncio.sleep(AFTER_KEY)
            elif wanted is None:
                self._paint()
            elif wanted.started:
                wanted.read_on(SLICE)
                await asyncio.sleep(SLICE)
            else:
                await asyncio.wrap_future(in_thread(wanted.start))
        self._colouring = False


def _strip_at(lines: list[tuple[Position, Strip]], y: int) -> Strip | None:
    return lines[y][1] if y < len(lines) else None
