"""The conversation, and the box under it."""

from textual.app import ComposeResult
from textual.content import Content

from .. import theme
from ..pager import Pager
from ..pages import step
from ..pages.rows import page
from ..reply import ReplyBox
from ..sender import CommandSender
from ..target import SelectedJob
from ..view import View


class TalkView(View):
    def __init__(self, sender: CommandSender) -> None:
        super().__init__(sender)
        self.transcript, self.reply = Pager(sender.client), ReplyBox(sender)

    def compose(self) -> ComposeResult:
        yield from (self.transcript, self.reply)

    def show(self, target: SelectedJob | None) -> None:
        self.transcript.show(page(step.chat, target.id, target.job.step) if target else None)
        self.reply.select(target)

    def enter(self) -> None:
        self.screen.set_focus(self.transcript)

    def action_reply(self) -> None:
        self.screen.set_focus(self.reply)

    def hints(self) -> list[Content]:
        return [theme.key("Ctrl+S", "send")] if self.screen.focused is self.reply else []
