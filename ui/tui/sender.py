"""The way from the screen to the supervisor. Every pane and dialog sends its commands through here."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future
from typing import TYPE_CHECKING, Protocol, TypeAlias

from textual.app import App, SuspendNotSupported
from textual.screen import Screen
from textual.signal import Signal

from ...supervisor.client.client import EXPECTED_ERRORS, Client, Sent
from ...supervisor.protocol.frozen import frozen
from ...supervisor.protocol.types import NeedsConfirmation, request_name
from ...supervisor.protocol.views import Board
from .background import in_thread

if TYPE_CHECKING:  # the first paint does not wait for the commands' classes
    from ...supervisor.client.takeover import TerminalProgram
    from ...supervisor.protocol.commands import JobCommand, RequestCommand
    from .view import ViewName

Outcome: TypeAlias = "Sent | TerminalProgram"  # a program is given the terminal


@frozen()
class Submission:
    """Work for the client that a person has asked for. Most send one command."""

    label: str  # such as "kill job 3"
    send: Callable[[Client], Outcome]
    follow: bool = False  # whether the screen then turns to the job's latest step
    afterwards: "Submission | None" = None  # when the person has left the program

    @staticmethod
    def of(command: "JobCommand | RequestCommand", *, follow: bool = True, label: str = "") -> "Submission":
        from ...supervisor.protocol.commands import JobCommand

        subject = (
            f"job {command.job}"
            if isinstance(command, JobCommand)
            else f"request {request_name(command.request)}"
        )
        return Submission(label or f"{command.verb} {subject}", lambda client: client.send(command), follow)

    def forced(self) -> "Submission":
        return Submission(self.label, lambda client: self.send(client.forced()), self.follow, self.afterwards)


class Submitter(Protocol):
    """A form or a box that waits for the answer to what it sent."""

    def answered(self, accepted: bool) -> bool:
        """Returns whether the person was still waiting."""
        ...


class JobNavigator(Protocol):
    """What the main screen does for the sender."""

    @property
    def selected(self) -> int | None: ...
    def turn_to(self, job: int, step: int | None = None, view: "ViewName | None" = None) -> None: ...
    def follow(self) -> None: ...
    async def open_filter(self, prompt: str, text: str, typed: Callable[[str], None]) -> None: ...
    def read_again(self) -> None: ...


class CommandSender:
    """Sends in a thread, and tells the person what came of it. It also holds what the dialogs share."""

    def __init__(self, app: App[None], client: Client, folder: str) -> None:
        self.app, self.client, self.folder = app, client, folder
        self.board = Board()
        self.in_flight: dict[Future[Outcome], str] = {}
        self.drafts: dict[str, dict[str, str]] = {}  # typed and not sent, by dialog and field
        self.changed = Signal[None](app, "board")
        self.returned = Signal[None](app, "terminal")  # from another program
        self.navigator: JobNavigator

    async def open(self, screen: Screen[None]) -> None:
        await self.app.push_screen(screen)  # pyright: ignore[reportUnknownMemberType]

    def send(self, submission: Submission, submitter: Submitter | None = None) -> None:
        future = in_thread(lambda: submission.send(self.client))
        self.in_flight[future] = submission.label
        self.navigator.read_again()
        self.app.run_worker(self._await_answer(submission, future, submitter))

    async def _await_answer(
        self, submission: Submission, future: Future[Outcome], submitter: Submitter | None
    ) -> None:
        selected = self.navigator.selected
        try:
            answer = await asyncio.wrap_future(future)
        except EXPECTED_ERRORS as error:
            await self._refused(submission, error, submitter)
        else:
            awaited = submitter.answered(True) if submitter else True
            if isinstance(answer, Sent):
                for notice in dict.fromkeys(answer.notices):
                    self.app.notify(notice, timeout=8)
                if submission.follow and answer.jobs and selected in (None, self.navigator.selected):
                    self._follow(answer.jobs[0], selected)
            elif awaited:
                self._hand_over_terminal(answer, submission.afterwards)
        del self.in_flight[future]
        self.navigator.read_again()

    def _follow(self, job: int, selected: int | None) -> None:
        if job == selected:
            self.navigator.follow()
        else:
            self.navigator.turn_to(job)

    async def _refused(self, submission: Submission, error: Exception, submitter: Submitter | None) -> None:
        awaited = submitter is not None and submitter.answered(False)
        if isinstance(error, NeedsConfirmation) and (awaited or not submitter):
            from .dialogs.frame import Form, confirm_forcing

            forced = submission.forced()
            if isinstance(submitter, Form):
                submitter.action_close()
            await self.open(confirm_forcing(self, str(error), forced))
        else:
            self.app.notify(str(error), severity="error", timeout=15)

    def _hand_over_terminal(self, program: "TerminalProgram", afterwards: Submission | None) -> None:
        try:
            with self.app.suspend():
                problem = _run(program)
        except SuspendNotSupported:
            problem = (
                f"This terminal cannot be handed over. `outlast path {program.job}` prints the worktree."
            )
        self.returned.publish(None)
        if problem:
            self.app.notify(problem, severity="warning", timeout=15)
        if afterwards:
            self.send(afterwards)


def _run(program: "TerminalProgram") -> str | None:
    """An error that left `suspend` would leave the screen suspended."""
    from ...supervisor.client import takeover

    try:
        code = takeover.run_in_terminal(program)
    except OSError as error:
        return f"Could not start {program.name}: {error.strerror}."
    return f"{program.name} exited with {code}." if code else None
