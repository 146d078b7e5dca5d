"""The base of the three scrolling panes. Only the rows in view are ever drawn."""

from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.content import Content
from textual.geometry import Region, Size
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.visual import Visual

FAR = 2**62


class Lines(ScrollView, can_focus=True, inherit_bindings=False):
    ALLOW_SELECT = False
    COMPONENT_CLASSES: ClassVar[set[str]] = {"lines--cursor"}
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)"),
        Binding("down,j", "move(1)"),
        Binding("pageup", "page(-1)"),
        Binding("pagedown", "page(1)"),
        Binding("home,g", f"move(-{FAR})"),
        Binding("end,G", f"move({FAR})"),
    ]

    def row(self, index: int, width: int) -> Content:
        """Also asked for the rows in view that are past the end."""
        raise NotImplementedError

    def has_cursor(self, index: int) -> bool:
        return False

    def action_move(self, by: int) -> None:
        self.scroll_to(y=self.scroll_y + by, animate=False, force=True)

    def action_page(self, by: int) -> None:
        self.action_move(by * max(self.size.height - 1, 1))

    def set_length(self, rows: int) -> None:
        self.virtual_size = Size(0, rows)
        self.refresh()

    def reveal(self, first: int, rows: int = 1) -> None:
        self.scroll_to_region(Region(0, first, 1, rows), animate=False, force=True, immediate=True)
        self.refresh()

    def render_line(self, y: int) -> Strip:
        index, width = self.scroll_offset.y + y, self.scrollable_content_region.width
        style = self.get_visual_style("lines--cursor") if self.has_cursor(index) else self.visual_style
        row = self.row(index, width)
        strips = Visual.to_strips(self, row, width, 1, style) if row else []
        return Strip.join(strips).adjust_cell_length(width, style.rich_style)
