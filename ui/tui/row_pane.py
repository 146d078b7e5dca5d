"""The base of every scrolling pane. Only the rows in view are ever drawn."""

import re
from typing import ClassVar

from textual import events
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.geometry import Region, Size
from textual.scroll_view import ScrollView
from textual.selection import Selection
from textual.strip import Strip
from textual.style import Style

FAR = 2**62
MOST_KEPT = 512  # drawn rows
FOUND = "bold $background on $warning"
CURSOR, NO_CURSOR = Content.styled("▌", "$primary"), Content(" ")


def bound(keys: str, action: str) -> Binding:
    """With priority, keys act in the order typed: `j x` in one burst cannot kill the job that `j` left."""
    return Binding(keys, action, priority=True)


class RowPane(ScrollView, can_focus=True, inherit_bindings=False):
    DEFAULT_CSS = """
    RowPane {
        overflow: hidden scroll;
        text-wrap: nowrap;
        scrollbar-size: 0 1;
        scrollbar-background: transparent;
        scrollbar-color: $foreground 22%;

        & > .lines--cursor { background: $panel; }
        &:focus > .lines--cursor { background: $primary 22%; }
    }
    """
    ALLOW_SELECT = False
    COMPONENT_CLASSES: ClassVar[set[str]] = {"lines--cursor"}
    BINDINGS: ClassVar[list[BindingType]] = [
        bound("up,k", "move(-1)"),
        bound("down,j", "move(1)"),
        bound("pageup", "page(-1)"),
        bound("pagedown", "page(1)"),
        bound("home,g", f"move(-{FAR})"),
        bound("end,G", f"move({FAR})"),
    ]

    def __init__(self, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self.auto_links = False
        self.sought = ""  # a text that is marked wherever it stands
        self._dragged: Selection | None = None
        self._painting = False
        self._drawn: dict[object, Strip] = {}
        self._painted: dict[int, tuple[object, bool]] = {}  # what each line in view shows
        self._styles_now = (1, Style(), Style())  # the room, and a row's style without and with the cursor

    @property
    def room(self) -> int:
        """The width of a row, between the cursor's column and the right margin."""
        return max(self.scrollable_content_region.width - 2, 1)

    def row(self, index: int) -> Content:
        """Also asked for the rows in view that are past the end."""
        raise NotImplementedError

    def identity(self, index: int) -> object:
        """Hashable, and equal only for rows that look the same."""
        raise NotImplementedError

    def has_cursor(self, index: int) -> bool:
        return False

    def clicked(self, index: int) -> None:
        pass

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is not None:
            self.clicked(self.scroll_offset.y + offset.y)

    def action_move(self, by: int) -> None:
        self.scroll_to(y=self.scroll_y + by, animate=False, force=True, immediate=True)

    def action_page(self, by: int) -> None:
        self.action_move(by * max(self.size.height - 1, 1))

    def set_length(self, rows: int) -> None:
        if self.styles.height and self.styles.height.is_auto:
            self.virtual_size = Size(0, rows)
        elif rows != self.virtual_size.height:  # a plain assignment would lay the whole screen out again
            self.set_reactive(ScrollView.virtual_size, Size(0, rows))  # pyright: ignore[reportArgumentType]
            self._scroll_update(self.virtual_size)
        self.repaint()

    def reveal(self, first: int, rows: int = 1) -> None:
        if (
            self.size.height
        ):  # before that, it would scroll past the end, and the wheel would count from there
            self.scroll_to_region(Region(0, first, 1, rows), animate=False, force=True, immediate=True)
        self.repaint()

    def repaint(self) -> None:
        """Only the rows in view that no longer look as they were drawn."""
        top, (width, height) = self.scroll_offset.y, self.size
        stale = [y for y in range(height) if self._painted.get(y) != self._appearance(top + y)]
        if stale:
            self.refresh(*(Region(0, y, width, 1) for y in stale))

    def seek(self, text: str) -> None:
        self.sought = text
        self.refresh()

    def get_selection(self, selection: Selection) -> tuple[str, str]:
        """For the mouse, in a pane that sets ALLOW_SELECT. A selection counts the cursor's column too."""
        spans = ((index, selection.get_span(index)) for index in range(self.virtual_size.height))
        rows = [(f" {self.row(index).plain}", span) for index, span in spans if span]
        return "\n".join(
            text[max(start, 1) : None if end < 0 else end].rstrip() for text, (start, end) in rows
        ), "\n"

    def label(self, title: Content | None, subtitle: Content | None) -> None:
        """Setting a border's label repaints the pane, even with the same text."""
        if title is not None and title.markup != self.border_title:
            self.border_title = title
        if subtitle is not None and subtitle.markup != self.border_subtitle:
            self.border_subtitle = subtitle

    def render_lines(self, crop: Region) -> list[Strip]:
        self._styles_now = (self.room, self.visual_style, self.get_visual_style("lines--cursor"))
        self._dragged, self._painting = self.text_selection, True
        strips = super().render_lines(crop)
        self._painting = False
        return strips

    def render_line(self, y: int) -> Strip:
        index = self.scroll_offset.y + y
        identity, cursor = self._painted[y] = self._appearance(index)
        room, plain_style, cursor_style = self._styles_now
        style = cursor_style if cursor else plain_style
        selected = self._dragged.get_span(index) if self._dragged else None
        key = (identity, cursor, style, room, selected, self.sought)
        if key not in self._drawn:
            if len(self._drawn) > MOST_KEPT:
                self._drawn.clear()
            self._drawn[key] = self._draw(index, cursor, style, room, selected)
        # Outside a paint, Textual is asking which text is under the mouse. To mark that always would slow each key.
        return self._drawn[key] if self._painting else self._drawn[key].apply_offsets(0, index)

    def _appearance(self, index: int) -> tuple[object, bool]:
        return self.identity(index), self.has_cursor(index)

    def _draw(
        self, index: int, cursor: bool, style: Style, room: int, selected: tuple[int, int] | None
    ) -> Strip:
        row = (CURSOR if cursor else NO_CURSOR) + self.row(index).truncate(room, ellipsis=True)
        if self.sought:
            row = row.highlight_regex(re.compile(re.escape(self.sought), re.IGNORECASE), style=FOUND)
        if selected:
            row = row.stylize("reverse", selected[0], None if selected[1] < 0 else selected[1])
        return Strip(row.render_segments(style)).adjust_cell_length(room + 2, style.rich_style)
