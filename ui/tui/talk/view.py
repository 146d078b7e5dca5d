"""The Talk view. It joins the transcript and the reply box, and decides requests in place."""

import time
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.content import Content

from ....supervisor.client import drafts, talk
from ....supervisor.protocol.commands import Answer, Approve
from ....supervisor.protocol.live import Live
from ....supervisor.protocol.types import Refusal, Scope
from ....supervisor.protocol.views import RequestView
from .. import theme
from ..copying import Copier, StepPart
from ..prompt import Prompt, PromptBox
from ..sender import CommandSender, Submission
from ..target import SelectedJob
from ..view import Key, View, bindings
from . import replies
from .ending import deciding_keys
from .search import TranscriptSearch
from .transcript import Transcript

SEEN = 0.5  # seconds for which a request is in view before a key decides it: the key may have been meant for the last
DIGITS = "123456789"


class TalkView(View):
    KEYS = (
        Key("enter", "open", "Enter", "Open or fold the call under the cursor; elsewhere, reply"),
        Key("space", "fold", "Space", "Open or fold the call; in a message, read on"),
        Key("slash", "find", "/", "Find a text, from the cursor towards older steps"),
        Key("n", "older_or_reject", "n", "The next older match; or reject the request that waits"),
        Key("N", "newer", "N", "The next newer match"),
        Key(
            "y",
            "copy_or_approve('text', 'once')",
            "y",
            "Copy the message or the command; or approve the request",
        ),
        Key(
            "Y",
            "copy_or_approve('output', 'job')",
            "Y",
            "Copy the output or the diff; or approve for the whole job",
        ),
        Key("A", "approve('repo')", "A", "Approve for every job in the repository"),
        *(Key(digit, f"choose({digit})", "", "") for digit in DIGITS[1:]),
        Key("1", "choose(1)", "1-9", "Choose one of a question's answers"),
    )
    BINDINGS: ClassVar[list[BindingType]] = bindings(KEYS)

    def __init__(self, sender: CommandSender) -> None:
        super().__init__(sender)
        self.transcript = Transcript(sender.client, self._changed)
        self.prompt = Prompt(sender)
        self.box = self.prompt.box
        self.search = TranscriptSearch(self.transcript, sender.client)
        self._copier = Copier(self, sender.client)
        self._target: SelectedJob | None = None
        self._asked: tuple[int, float] | None = None  # the request in view, and since when
        self._begun_for: int | None = None  # the request that waited when the draft was begun
        self._rejecting = False

    def compose(self) -> ComposeResult:
        yield from (self.transcript, self.prompt)

    def show(self, target: SelectedJob | None) -> None:
        before, self._target = self._target, target
        self.transcript.show(target)
        if not target:
            return
        if turned := not before or before.id != target.id:
            self.transcript.seek("")
            self.box.keep_as(drafts.of_job(target.id), target.id, target.job.repo)
            self._begun_for = target.request and target.request.id
        if (self._asked and self._asked[0]) != (target.request and target.request.id):
            self._asked, self._rejecting = target.request and (target.request.id, time.monotonic()), False
            # Not for one that arrives in view: the next key may be one that the last row has offered.
            if target.request and turned and self.screen.focused is self.transcript:
                self.enter()
        if not self.box.text:
            self._begun_for = target.request and target.request.id
        self.stream()
        self._changed()

    def read_again(self) -> None:
        self.transcript.read_again()

    def stream(self) -> None:
        target = self._target
        self.transcript.stream(
            talk.live(self.sender.client, target.id) if target and target.moving else Live()
        )

    def enter(self) -> None:
        typing = self._target and self.picked is None and replies.awaits_words(self._target)
        self.screen.set_focus(self.box if typing else self.transcript, scroll_visible=False)

    def back(self) -> bool:
        if self.screen.focused is self.box:
            if not self.prompt.close_suggestions():
                self._rejecting = False
                self.screen.set_focus(self.transcript)
        elif self.transcript.sought:
            self.transcript.seek("")
        else:
            return False
        self._changed()
        return True

    @property
    def picked(self) -> int | None:
        return self.transcript.place.picked

    def pick(self, step: int | None) -> None:
        request = self._target.request if self._target else None
        self.transcript.pick(None if request and step == request.step else step)
        if step is not None and self.screen.focused is self.box:
            self.enter()

    def takes(self, key: str) -> bool:
        return super().takes(key) and (key != "n" or bool(self.transcript.sought) or self._offers("n"))

    def hints(self) -> list[Content]:
        target, cursor = self._target, self.transcript.cursor
        if self.screen.focused is self.box:
            interrupt = [theme.key("Ctrl+X", "interrupt")] if target and self._interruptible(target) else []
            return [theme.key("Enter", "send"), theme.key("Esc", "other keys"), *interrupt, *self.box.HINTS]
        if self.transcript.sought:
            if self.search.missed:
                return [Content.styled("No step holds that.", "$warning"), theme.key("Esc", "clear")]
            return [theme.key("n", "older"), theme.key("N", "newer"), theme.key("Esc", "clear")]
        if target and (request := self._waiting):
            choose = [("1-" + DIGITS[: len(request.options)][-1], "choose")] if request.options else []
            return [theme.key(*each) for each in [*choose, *deciding_keys(target)]]
        if not cursor:
            return [theme.key("↑", "steps"), theme.key("/", "find")]
        fold = [theme.key("Enter", "fold" if cursor.expanded else "open")] if cursor.folds else []
        failed = cursor.step.status == "failed" and cursor.step.kind in ("tool", "check")
        bisect = [theme.key("B", "bisect this")] if failed else []
        return [*fold, *bisect, theme.key("y", "copy"), theme.key("/", "find"), theme.key("End", "follow")]

    def on_descendant_focus(self) -> None:
        self._changed()

    def on_descendant_blur(self) -> None:
        self._changed()

    def _changed(self) -> None:
        """The box says what a reply does, and while it lacks the keys, which key gives them."""
        if self._target:
            cursor, focused = self.transcript.cursor, self.screen.focused
            key = "Enter" if focused is self.transcript and not (cursor and cursor.folds) else "m"
            why = (
                "Why not? Enter alone gives no reason."
                if self._rejecting
                else replies.consequence(self._target)
            )
            self.transcript.set_typing(focused is self.box)
            self.prompt.say(why, "" if focused is self.box else f"{key} to reply")
        self.post_message(self.Changed())

    # The transcript's keys

    def action_open(self) -> None:
        cursor = self.transcript.cursor
        if cursor and cursor.folds:
            self.transcript.toggle()
        else:
            self.action_reply()

    def action_fold(self) -> None:
        cursor = self.transcript.cursor
        if cursor and cursor.folds:
            self.transcript.toggle()
        else:
            self.transcript.action_page(1)

    def action_reply(self) -> None:
        if self._target and self._target.request:
            self.transcript.pick(None)
        self.screen.set_focus(self.box, scroll_visible=False)

    async def action_find(self) -> None:
        self.search.begin()
        await self.sender.navigator.open_filter("Find in the transcript", "", self.search.typed)

    def action_older_or_reject(self) -> None:
        if self.transcript.sought:
            self.search.again(backward=True)
        elif self._offers("n"):
            self._rejecting = True
            self.action_reply()

    def action_newer(self) -> None:
        if self.transcript.sought:
            self.search.again(backward=False)

    async def action_copy_or_approve(self, part: StepPart, scope: Scope) -> None:
        cursor = self.transcript.cursor
        if cursor and self._target:
            self._copier.copy_step(self._target.id, cursor.step.step, part)
        elif self._target and self._target.request:
            await self.action_approve(scope)
        else:
            self.notify("↑ picks a step, and then y copies it.")

    # Requests

    @property
    def _waiting(self) -> RequestView | None:
        """The request that keys would decide, which is in view."""
        return (
            self._target.request if self._target and self.picked is None and self.transcript.at_end else None
        )

    def _offers(self, key: str) -> bool:
        return bool(self._target and self._waiting and key in dict(deciding_keys(self._target)))

    def _seen(self) -> RequestView | None:
        """If it is not in view, it comes into view, and the key does no more."""
        request = self._waiting
        if not request and self._target and self._target.request:
            self.transcript.pick(None)
        return request if self._asked and time.monotonic() - self._asked[1] >= SEEN else None

    async def action_approve(self, scope: Scope = "once") -> None:
        request = self._seen()
        if not request or not self._offers({"once": "y", "job": "Y", "repo": "A"}[scope]):
            return
        approve = Submission.of(Approve(request=request.id, scope=scope), follow=False)
        if scope != "repo":
            self._decide(approve)
            return
        from ..dialogs import approving

        await self.sender.open(approving.for_repository(self.sender, request, approve))

    def action_choose(self, number: int) -> None:
        request = self._seen()
        if request and number <= len(request.options):
            self._decide(
                Submission.of(Answer(request=request.id, text=request.options[number - 1]), follow=False)
            )

    def _decide(self, submission: Submission) -> None:
        if submission.label not in self.sender.in_flight.values():
            self.sender.send(submission)

    # The box

    def on_prompt_box_submitted(self, event: PromptBox.Submitted) -> None:
        target = self._target
        if not target or not (event.text.strip() or self._rejecting):
            return
        request = target.request and target.request.id
        if request and (request != self._begun_for or not self.transcript.at_end):
            self._begun_for = request
            self.transcript.pick(None)
            self.notify(
                "A request waits. Enter again sends this as your reply to it.",
                severity="warning",
            )
            return
        try:
            self.box.send(replies.reply(target, event.text))
        except Refusal as refusal:
            self.notify(str(refusal), severity="warning")
        else:
            self.transcript.pick(None)

    def on_prompt_box_interrupted(self, event: PromptBox.Interrupted) -> None:
        target = self._target
        try:
            if not (target and self._interruptible(target)):
                raise Refusal("Nothing runs now. Enter sends.")
            self.box.send(replies.interrupt(target, event.text))
        except Refusal as refusal:
            self.notify(str(refusal), severity="warning")
        else:
            self.transcript.pick(None)

    def _interruptible(self, target: SelectedJob) -> bool:
        return target.moving and not target.request
