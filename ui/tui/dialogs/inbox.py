"""What needs a person: the requests that wait, and then the jobs that have stopped short."""

from collections.abc import Callable, Iterator
from typing import ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.content import Content

from ....supervisor.client.snapshot import Snapshot
from ....supervisor.protocol.commands import Answer, Approve, Reject, RequestCommand
from ....supervisor.protocol.types import Scope, request_name
from ....supervisor.protocol.views import RequestView
from ...present import states, wording
from ...present.groups import group
from ...present.wording import line
from .. import theme
from ..key_names import with_keys
from ..pager import Chooser
from ..pages import request as pages
from ..pages.rows import Row, clipped, page
from ..row_pane import bound
from ..sender import CommandSender, Submission
from . import approving
from .fields import Field, FormValues, preview, prose, text
from .frame import Dialog, Form

# What each sort of request can be given: the key, its label, and the action.
APPROVE, REJECT = ("y", "approve", "approve('once')"), ("n", "reject", "reject")
ANSWER = ("m", "answer", "answer")
WIDER = [("Y", "for the job", "approve('job')"), ("A", "for the repo", "approve('repo')")]
KEYS = {
    "call": [APPROVE, *WIDER, REJECT],
    "write": [("y", "for the job", "approve('job')"), WIDER[1], REJECT],
    "gate": [APPROVE, REJECT],
    "landing": [APPROVE, REJECT],
    "question": [ANSWER],
    "no_result": [ANSWER, ("y", "accept it as done", "approve('once')")],
    "task": [],  # these are answered by their options
    "comment": [],
    "effect": [],
}


class Stopped(NamedTuple):
    """A row for a job that needs a person though it asks nothing."""

    job: int


class Inbox(Dialog):
    BINDINGS: ClassVar[list[BindingType]] = [
        *(bound(key, f"press('{key}')") for key, *_ in (APPROVE, *WIDER, REJECT, ANSWER)),
        *(bound(str(key), f"option({key - 1})") for key in range(1, pages.MOST_OPTIONS + 1)),
        bound("enter", "visit"),
        bound("i,q", "close"),
        bound("pageup", "read(-1)"),
        bound("pagedown,space", "read(1)"),
    ]

    def __init__(self, sender: CommandSender) -> None:
        super().__init__(sender, "Inbox", "large")
        self.listed = Chooser(sender.client, moved=self._show_request).add_class("list")
        self.shown = preview(sender.client, "Space reads on · Enter goes to its step")
        own = (request.id for request in sender.board.requests if request.job == sender.navigator.selected)
        self.listed.value = next(own, None)
        self._sending = False

    @property
    def request(self) -> RequestView | None:
        """The one under the cursor, while it waits."""
        return next((each for each in self.sender.board.requests if each.id == self.listed.value), None)

    def body(self) -> ComposeResult:
        yield from (self.listed, self.shown)

    def on_mount(self) -> None:
        self.sender.changed.subscribe(self, lambda _: self._show_request())
        self._show_request()

    async def action_press(self, key: str) -> None:
        if request := self._decidable():
            for action in (action for its, _, action in KEYS[request.about] if its == key):
                await self.run_action(action)

    async def action_approve(self, scope: Scope) -> None:
        request = self._decidable()
        if not request:
            return
        approve = Submission.of(Approve(request=request.id, scope=scope), follow=False)
        if scope != "repo":
            self._send(approve)
            return
        await self.sender.open(approving.for_repository(self.sender, request, approve))

    async def action_reject(self) -> None:
        def reject(request: int, values: FormValues) -> Reject:
            return Reject(request=request, text=values.one("reason"))

        await self._ask("Reject", text("reason", "Reason", "Optional; the agent hears it", tall=True), reject)

    async def action_answer(self) -> None:
        def answer(request: int, values: FormValues) -> Answer:
            return Answer(request=request, text=values.needed("answer"))

        await self._ask("Answer", text("answer", "Answer", tall=True), answer)

    def action_option(self, index: int) -> None:
        request = self._decidable()
        if request and index < len(request.options):
            self._send(Submission.of(Answer(request=request.id, text=request.options[index]), follow=False))

    def action_visit(self) -> None:
        if request := self.request:
            self.action_close()
            self.sender.navigator.turn_to(request.job, request.step)
        elif isinstance(stopped := self.listed.value, Stopped):
            self.action_close()
            self.sender.navigator.turn_to(stopped.job, view="talk")

    def action_read(self, by: int) -> None:
        self.shown.action_page(by)

    def answered(self, accepted: bool) -> bool:
        self._sending = False
        return self.is_active

    def _decidable(self) -> RequestView | None:
        """Nothing is decided before it is on the screen."""
        request = self.request
        return request if request and self.shown.shown == page(pages.in_full, request.id) else None

    def _send(self, submission: Submission) -> None:
        if not self._sending:
            self._sending = True
            self.sender.send(submission, self)

    async def _ask(self, verb: str, field: Field, make: Callable[[int, FormValues], RequestCommand]) -> None:
        """Open a form for the text that goes with a decision."""
        request = self._decidable()
        if not request:
            return
        form = Form(
            self.sender,
            f"{verb} request {request_name(request.id)} of job {request.job}",
            [prose(line(states.subject(request), 600)), field],
            lambda values: Submission.of(make(request.id, values), follow=False),
        )
        await self.sender.open(form)

    def _show_request(self) -> None:
        chosen, request = self.listed.value, self.request
        number = chosen if isinstance(chosen, int) else None
        board = self.sender.board
        calling = {job.id: job for job in board.jobs.values() if group(job) == "NEEDS YOU"}
        known = tuple(each.id for each in board.requests if each.job in calling or each.id == number)
        stopped = tuple(job.id for job in calling.values() if not job.request)
        self.listed.show(page(_rows, number, known, stopped), board.requests)
        if isinstance(chosen, Stopped):
            self.shown.show(page(_why_stopped, chosen.job), chosen.job in calling)
        elif number is not None:
            wanted = page(pages.in_full, number)
            if wanted != self.shown.shown:
                self.shown.clear()
            self.shown.show(wanted, self.sender.board.jobs[request.job].step if request else None)
        self.hint.update(self._hints(request))

    def _hints(self, request: RequestView | None) -> Content:
        close = theme.key("Esc", "closes", "screen.close")
        if isinstance(self.listed.value, Stopped):
            return theme.keys([theme.key("Enter", "goes to the job", "screen.visit"), close])
        if not request:
            return (
                theme.keys([theme.key("↑ ↓", "the next request"), close])
                if self.sender.board.requests
                else close
            )
        keys = [theme.key(key, label, f"screen.{action}") for key, label, action in KEYS[request.about]]
        if options := min(len(request.options), pages.MOST_OPTIONS):
            keys.insert(0, theme.key(f"1-{options}", "choose"))
        return theme.keys([*keys, close])


def _rows(
    snapshot: Snapshot, kept: int | None, known: tuple[int, ...], stopped: tuple[int, ...]
) -> Iterator[Row]:
    if known or kept or not stopped:
        yield from pages.waiting(snapshot, kept, known)
    for job in snapshot.jobs(results=False) if stopped else ():
        if job.id in stopped:
            age = (f"{theme.age(job.updated_at):>3}  ", theme.MUTED)
            status = theme.cell(Content.styled(job.status, "$error"), 10)
            name = theme.cell(f"job {job.id} {job.title}", 28).stylize("bold")
            yield clipped(age, status, name, states.why(job), value=Stopped(job.id))


def _why_stopped(snapshot: Snapshot, job: int) -> list[Row]:
    return [Row(with_keys(wording.reason(snapshot.job(job))))]
