"""The Review view."""

from textual.app import ComposeResult

from ..pager import Pager
from ..pages import diff
from ..pages.rows import page
from ..sender import CommandSender
from ..target import SelectedJob
from ..view import View


class ReviewView(View):
    def __init__(self, sender: CommandSender) -> None:
        super().__init__(sender)
        self._pager = Pager(sender.client)

    def compose(self) -> ComposeResult:
        yield self._pager

    def show(self, target: SelectedJob | None) -> None:
        if target:
            self._pager.show(page(diff.whole, target.id), target.job.step)
        else:
            self._pager.clear()

    def enter(self) -> None:
        self.screen.set_focus(self._pager)
