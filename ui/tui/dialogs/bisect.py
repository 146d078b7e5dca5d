"""Finding the step at which a command began to fail."""

import asyncio
import math
import threading
from collections.abc import Iterator
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.widgets import Input

from ....supervisor.client import insight
from ....supervisor.client.client import EXPECTED_ERRORS
from ....supervisor.client.snapshot import Snapshot
from ....supervisor.protocol.insight import BisectFound, BisectProgress, BisectResult, BisectRun
from ....supervisor.protocol.text import middle_cut
from ...present.insight import VERDICTS
from ...present.wording import line
from .. import theme
from ..background import in_thread
from ..pages.rows import Row, clipped, hint, page, sections
from ..row_pane import bound
from ..sender import CommandSender
from ..target import SelectedJob
from . import dropping, steering
from .fields import about, preview, word
from .frame import Dialog

DOING = {
    "checkout": "Making a scratch checkout",
    "setup": "Setting up step {}",
    "run": "Trying step {}",
    "done": "Tried step {}",
}
COLOURS = {"pass": "$success", "fail": "$error", "skip": "$warning"}
MOST_OUTPUT = 8_000  # bytes


class Bisect(Dialog):
    AUTO_FOCUS = "Input"
    HINT = "Enter starts · Esc closes, and stops it"
    BINDINGS: ClassVar[list[BindingType]] = [bound("X", "drop"), bound("s", "retry"), bound("enter", "visit")]

    def __init__(self, sender: CommandSender, target: SelectedJob) -> None:
        super().__init__(sender, f"Bisect {target.name}", "tall")
        self._target = target
        with sender.client.snapshot() as snapshot:
            failed = insight.failed_command(snapshot, target.id, target.step)
        offered = failed if failed.isprintable() else ""  # the field has one line
        self._command = word("command", "Command", "One that fails now, such as pytest -x", offered)
        self._log = preview(sender.client, "")
        self._found: BisectFound | None = None
        self._stop: threading.Event | None = None  # while it runs

    def body(self) -> ComposeResult:
        purpose = "Finds the first step at which the command fails, in a scratch checkout. The job goes on meanwhile."
        yield from (*about(self._target, purpose), self._command, self._log)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if event.value.strip() and not self._stop:
            self._found, self._stop = None, threading.Event()
            self.run_worker(self._run(event.value, self._stop))

    def on_unmount(self) -> None:
        if self._stop:
            self._stop.set()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action not in ("drop", "retry", "visit"):
            return True
        found = self._found if self.focused is self._log else None
        return found is not None and (action != "drop" or found.drop is not None)

    async def action_drop(self) -> None:
        assert self._found
        self.action_close()
        await self.sender.open(dropping.step(self.sender, SelectedJob(self._target.job, self._found.step)))

    def action_visit(self) -> None:
        assert self._found
        self.action_close()
        self.sender.navigator.turn_to(self._target.id, self._found.step)

    async def action_retry(self) -> None:
        assert self._found
        job = self.sender.board.jobs.get(self._target.id, self._target.job)
        before = SelectedJob(job, self._found.retry_at)
        self.action_close()
        dialog = steering.fork(self.sender, before) if job.landed else steering.swap(self.sender, before)
        await self.sender.open(dialog)

    async def _run(self, command: str, stop: threading.Event) -> None:
        def report(progress: BisectProgress) -> None:
            self.call_later(self._show_progress, progress)

        def work() -> BisectResult:
            client, target = self.sender.client, self._target
            return insight.bisect(
                client, target.id, [command], at=target.at, progress=report, cancelled=stop.is_set
            )

        try:
            # No daemon: at a quit, it has processes to end and a checkout to remove.
            result = await asyncio.wrap_future(in_thread(work, daemon=False))
        except EXPECTED_ERRORS as error:
            self._log.show(page(_refused, str(error)))
        else:
            self._show_result(result)
        self._stop = None

    def _show_progress(self, progress: BisectProgress) -> None:
        if self._stop:  # the last reports may come in after the end
            self._log.show(page(_progress, progress))

    def _show_result(self, result: BisectResult) -> None:
        self._log.show(page(_result, result))
        if isinstance(result, BisectFound):
            self._found = result
            self._log.focus()
            retry = theme.key("s", f"retry from step {result.retry_at}", "screen.retry")
            drop = [theme.key("X", "drop it", "screen.drop")] if result.drop else []
            self.hint.update(
                theme.keys([*drop, retry, theme.key("Enter", "the step"), theme.key("Esc", "closes")])
            )


def _refused(_: Snapshot, why: str) -> list[Row]:
    return [Row(why, "$error")]


def _progress(_: Snapshot, progress: BisectProgress) -> Iterator[Row]:
    tried = len(progress.runs)
    likely = max(math.ceil(math.log2(progress.steps)) + 2, tried + 1)
    yield clipped(theme.bar(tried / likely, 20), f"  {DOING[progress.doing].format(progress.step)}…")
    yield from map(_tried, progress.runs)


def _result(snapshot: Snapshot, result: BisectResult) -> Iterator[Row]:
    yield Row(result.summary, "bold")
    if isinstance(result, BisectFound):
        yield Row(line(f"Step {result.step}, by {result.agent or 'a person'}: {result.title}"), "$error")
    yield from map(hint, result.notices)
    yield Row()
    output = [Row(middle_cut(result.output, MOST_OUTPUT))] if result.output else []
    change = (
        dropping.step_change(snapshot, result.job, result.step) if isinstance(result, BisectFound) else ()
    )
    yield from sections({"Its change": change, "Output": output, "Tried": map(_tried, result.runs)})


def _tried(run: BisectRun) -> Row:
    return clipped(f"Step {run.step} ", (VERDICTS[run.verdict], COLOURS[run.verdict]))
