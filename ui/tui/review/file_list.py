"""Every file of the diff, with its counts and marks. It follows the diff's cursor, and never has the keys."""

from collections.abc import Callable

from textual.content import Content

from ...present.wording import line
from .. import theme
from ..row_pane import RowPane
from .document import Document

NARROW = 24  # columns, in which a file's name needs all the room


class FileList(RowPane, can_focus=False):
    def __init__(self, chosen: Callable[[int], None]) -> None:
        super().__init__()
        self._document, self._chosen = Document(), chosen

    def show(self, document: Document) -> None:
        if document is not self._document:
            self._document = document
            self.set_length(len(document.sections))
        self.reveal(document.cursor.file)

    def identity(self, index: int) -> object:
        if index >= len(self._document.sections):
            return None
        section = self._document.sections[index]
        return section.file, section.viewed, len(section.comments)

    def has_cursor(self, index: int) -> bool:
        return index == self._document.cursor.file and bool(self._document.sections)

    def clicked(self, index: int) -> None:
        if index < len(self._document.sections):
            self._chosen(index)

    def row(self, index: int) -> Content:
        if index >= len(self._document.sections):
            return Content()
        section = self._document.sections[index]
        file = section.file
        no_lines = {
            "renamed": "renamed" if self.room > NARROW else "",
            "added": "new",
            "deleted": "deleted",
            "unchanged": "",
        }
        counts = Content.assemble(
            (f"●{len(section.comments)} " if section.comments else "", "$warning"),
            (f"+{file.added}" if file.added else "", "$success"),
            (f"-{file.removed}" if file.removed else "", "$error"),
            ("" if file.edits else no_lines.get(file.kind, "other"), theme.MUTED),
        )
        folder, slash, name = line(file.path).rpartition("/")
        mark = "✓ " if section.viewed else "→ " if file.old_path else "  " if self.room > NARROW else ""
        room = self.room - counts.cell_length - len(mark) - len(name) - 2
        if len(folder) > room:
            folder, slash = (f"…{folder[len(folder) - room + 1 :]}", "/") if room > 3 else ("", "")
        path = Content.assemble(
            (mark, "$success" if section.viewed else theme.MUTED),
            (folder + slash, theme.MUTED),
            (name, theme.MUTED if section.viewed else ""),
        )
        return theme.spread(path, counts, self.room)
