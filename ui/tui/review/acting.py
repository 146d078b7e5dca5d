"""The Review view's keys that do something to the job, or with the line under the cursor."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from ....supervisor.client import insight
from ....supervisor.client.client import Client, Sent
from ....supervisor.client.editor_at import editor_at
from ....supervisor.client.snapshot import Snapshot
from ....supervisor.protocol.commands import Approve, Cancel, Land, Review
from ....supervisor.protocol.insight import LineHistory
from ....supervisor.protocol.review import LineComment
from ....supervisor.protocol.text import count
from ....supervisor.protocol.types import Refusal
from ....supervisor.protocol.views import RequestView
from ...present.insight import author
from ...present.wording import joined, line
from ..actions import ACTIONS
from ..background import Feed
from ..dialogs import finishing
from ..dialogs.fields import about
from ..dialogs.frame import Confirm
from ..sender import Submission
from ..target import SelectedJob
from . import summary
from .box import Prompt, TextBox
from .dropping import drop_here
from .job_review import JobReview

if TYPE_CHECKING:
    from .view import ReviewView


class Awaiting:
    """Hears whether a command was accepted."""

    def __init__(self, then: Callable[[bool], None]) -> None:
        self._then = then

    def answered(self, accepted: bool) -> bool:
        self._then(accepted)
        return True


class Acting:
    """Each method may refuse."""

    def __init__(self, view: "ReviewView", box: TextBox) -> None:
        self._view, self._sender, self.box = view, view.sender, box
        self._blame_feed = Feed(view, view.sender.client, _history, self._go_to_author)
        self._unsent_words: dict[int, str] = {}  # by job
        self._sending = False
        self._landing_early: int | None = None  # the job for which L came before it was read

    async def act(self, name: str) -> None:
        review, target = self._view.review, self._view.target
        if target and not review and name == "land":
            self._landing_early = target.id
        if not review or not target:
            return
        actions: dict[str, Callable[[JobReview, SelectedJob], Awaitable[None]]] = {
            "send": self._send,
            "land": self._land,
            "close": self._close,
        }
        if review.document.sections:
            actions |= {
                "comment": self._comment,
                "copy": self._copy,
                "drop": self._drop,
                "edit": self._edit,
                "blame": self._blame,
            }
        if name == "copy" and self._view.gate and review.document.anchor is None:
            await self._approve(review, target, self._view.gate)
        elif name in actions:
            await actions[name](review, target)

    def job_read(self) -> None:
        early, self._landing_early = self._landing_early, None
        if self._view.review and self._view.review.job == early:
            self._view.call_next(self._view.action_act, "land")

    # Comments

    async def _comment(self, review: JobReview, _: SelectedJob) -> None:
        document = review.document
        if document.section.folded and document.section.comments:
            document.section.folded = False
        own = (each.comment for each in document.section.comments_on(document.row) if not each.sent)
        earlier = next(own, None) if document.anchor is None else None
        comment = earlier or document.comment_here()

        def keep(text: str) -> None:
            review.keep_comment(replace(comment, text=text), earlier)
            self._view.redraw()

        def leave(text: str) -> None:
            """Esc loses nothing: neither what was typed, nor a comment whose text was wiped."""
            keep(text or comment.text)

        self.box.open(Prompt(f"Comment on {line(comment.place)}", "keep", keep, leave), comment.text)

    async def _send(self, review: JobReview, target: SelectedJob) -> None:
        if review.draft.comments:
            self._send_review(review, review.draft.comments, None)
            return

        def leave(text: str) -> None:
            self._unsent_words[target.id] = text

        def send(text: str) -> None:
            leave(text)
            if text:
                self._send_review(review, (), text)

        title = f"Send job {target.id} back. There are no comments on lines, so say what is wrong"
        self.box.open(Prompt(title, "send", send, leave), self._unsent_words.get(target.id, ""))

    def _send_review(self, review: JobReview, comments: tuple[LineComment, ...], text: str | None) -> None:
        if self._sending:
            return

        def answered(accepted: bool) -> None:
            self._sending = False
            review.set_sending(())
            if accepted:
                review.forget_comments(comments)
                if text:
                    self._unsent_words.pop(review.job, None)
                self._view.notify(f"Sent {count(len(comments), 'comment') if comments else 'it back'}.")
            self._view.redraw()

        self._sending = True
        review.set_sending(comments)
        command = Review(job=review.job, at=review.change.step, comments=review.as_sent(comments), text=text)
        review.turn(since_review=False)  # from now on, nothing is new since the review
        self._view.redraw()
        follow = review.reading.job.landed is not None  # to the follow-up job
        self._sender.send(Submission.of(command, follow=follow), Awaiting(answered))

    # The line under the cursor

    async def _copy(self, review: JobReview, _: SelectedJob) -> None:
        document = review.document
        here = document.comment_here()
        self._sender.app.copy_to_clipboard(here.code if here.first else here.path)
        self._view.notify(
            f"Copied {count(here.last - here.first + 1, 'line') if here.first else 'the path'}."
        )
        document.anchor = None
        self._view.pane.reveal()

    async def _drop(self, review: JobReview, target: SelectedJob) -> None:
        if "drop" not in target.job.can:
            fate = "has landed" if target.job.landed else f"is {target.status}"
            raise Refusal(f"Job {target.id} {fate}, so nothing can be dropped from it now.")
        command, effect = drop_here(review)
        parts = about(
            target, f"{effect} The checks run again, the agent is told, and a rewind takes it back."
        )
        heading = f"Drop this {'hunk' if command.hunk else 'file'}"
        await self._sender.open(
            Confirm(self._sender, heading, parts, lambda _: Submission.of(command, follow=False))
        )

    async def _edit(self, review: JobReview, target: SelectedJob) -> None:
        _require("editor", target)
        document = review.document
        path, number = document.section.file.path, document.row.new + 1
        self._sender.send(
            Submission(
                f"edit {line(path)}",
                lambda client: editor_at(client, target.id, path, number),
                afterwards=finishing.record_edits(target),
            )
        )

    async def _blame(self, review: JobReview, _: SelectedJob) -> None:
        document = review.document
        if not document.row.has_new:
            raise Refusal("b finds who wrote a line that the file has now. Move to one.")
        self._blame_feed.want(
            (review.job, document.section.file.path, document.row.new + 1, review.change.step)
        )

    def _go_to_author(self, history: LineHistory) -> None:
        blamed, said = history.blamed, history.last_message
        if blamed.origin == "base":
            self._view.notify(f"Line {blamed.line} came with the base, not from this job.")
        elif self._sender.navigator.selected == history.job:
            words = f"It had just said: {line(said.text, 300)}" if said else ""
            news = f"Line {blamed.line} was written at step {blamed.step}, by {author(blamed)}."
            self._view.notify(joined(" ", news, words), timeout=8)
            self._sender.navigator.turn_to(history.job, blamed.step, view="talk")

    # Finishing

    async def _approve(self, review: JobReview, target: SelectedJob, gate: RequestView) -> None:
        """At once if all of it is viewed. Else `y` may have been meant to copy."""
        if review.change.step < gate.step:
            raise Refusal("The change is still being read. Press y again once it is shown.")
        approve = Submission.of(Approve(request=gate.id), follow=False)
        doubts = _unfinished(review)
        if doubts or not review.counted:
            effect = "It lands." if gate.about == "landing" else f"It passes the gate `{line(gate.stage)}`."
            parts = about(target, f"{effect} {doubts}")
            await self._sender.open(
                Confirm(self._sender, f"Approve job {target.id}", parts, lambda _: approve)
            )
        else:
            self._sender.send(approve)

    async def _land(self, review: JobReview, target: SelectedJob) -> None:
        if gate := self._view.gate:
            then = "which lands it" if gate.about == "landing" else "and then L lands it"
            raise Refusal(f"Job {target.id} waits for your approval. y gives it, {then}.")
        _require("land", target)
        self._sender.send(finishing.record_edits(target))
        if review.has_nothing_to_land:
            raise Refusal(f"{summary.NOTHING_TO_LAND} C closes job {target.id}.")

        def land(message: str) -> None:
            review.keep_message(message)
            if not message:
                self._view.notify("The commit message is empty, so nothing has landed.", severity="warning")
                return
            self._sender.send(Submission.of(Land(job=target.id, message=message), follow=False))

        def options(message: str) -> None:
            self._view.call_next(self._sender.open, finishing.land(self._sender, target, message))

        review.turn(since_review=False)  # what lands is the whole
        self._view.redraw()
        unsent = len(review.draft.comments)
        title = f"Land on {line(target.job.onto or 'its branch')} with this message"
        title += f" ({count(unsent, 'comment')} not sent)" if unsent else ""
        prompt = Prompt(title, "land", land, review.keep_message, whole_message=True, options=options)
        self.box.open(prompt, review.draft.message or review.reading.message.strip())

    async def _close(self, review: JobReview, target: SelectedJob) -> None:
        if review.has_nothing_to_land:
            self._sender.send(
                Submission.of(Cancel(job=target.id), follow=False, label=f"close job {target.id}")
            )
            return
        rivals = review.change.rivals

        def cancel(client: Client) -> Sent:
            return [client.send(Cancel(job=rival)) for rival in rivals][-1]

        parts = about(target, f"{summary.rivals(review)} Traces and checkpoints stay.")
        form = Confirm(
            self._sender,
            "Cancel its rivals",
            parts,
            lambda _: Submission("cancel the rivals", cancel),
            verb="Give up",
        )
        await self._sender.open(form)


def _require(action: str, target: SelectedJob) -> None:
    if why := ACTIONS[action].refusal(target):
        raise Refusal(why)


def _unfinished(review: JobReview) -> str:
    unviewed = sum(review.draft.viewed.get(file.path) != file.version for file in review.change.whole)
    unsent = len(review.draft.comments)
    return joined(
        " ",
        f"You have not marked {count(unviewed, 'file')} as viewed." if unviewed else "",
        f"You have not sent {count(unsent, 'comment')}." if unsent else "",
    )


def _history(snapshot: Snapshot, wanted: tuple[int, str, int, int]) -> LineHistory:
    return insight.blame_line(snapshot, *wanted)
