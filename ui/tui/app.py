"""The screen. It is a client like the command line, so closing it stops nothing."""

import re
from concurrent.futures import Future, wait

from textual.app import App
from textual.notifications import SeverityLevel

from ...supervisor.client.client import EXPECTED_ERRORS, Client
from ...supervisor.protocol.text import count, literal, middle_cut
from ...supervisor.protocol.types import MOVING
from ...supervisor.protocol.views import Board
from . import attention
from .background import finish_reads
from .key_names import with_keys
from .main_screen import MainScreen
from .sender import CommandSender, Outcome
from .theme import DARK, LIGHT, terminal_colours
from .view import ViewName

GRACE = 3.0  # seconds that a quit gives a read, or a command which may not have reached the supervisor yet
DEMO_OVER = (
    "The demo is thrown away, with its repository and jobs. Run `outlast` in a repository of your own."
)
SAVE_TITLE, RESTORE_TITLE, SET_TITLE = "\x1b[22;0t", "\x1b[23;0t", "\x1b]0;{}\x07"


class Outlast(App[None]):
    TITLE = "outlast"
    CSS_PATH = "main.tcss"
    ENABLE_COMMAND_PALETTE = False  # ours also says why an action cannot be done

    def __init__(
        self,
        client: Client,
        folder: str,
        *,
        demo: bool = False,
        job: int | None = None,
        view: ViewName | None = None,
        board: Board | None = None,
    ) -> None:
        """With a `board`, the first paint has the jobs."""
        # Textual answers NO_COLOR with shades of grey, unless it is told to use the terminal's own colours.
        super().__init__(ansi_color=True if "NO_COLOR" in client.env else None)
        self._demo = demo
        self.animation_level = "none"
        self.register_theme(DARK)
        self.register_theme(LIGHT)
        # Textual is about to parse the styles, and a plain assignment would have it do so twice.
        self.set_reactive(
            App.theme, LIGHT.name if client.env.get("OUTLAST_THEME") == LIGHT.name else DARK.name
        )
        self.ansi_theme_dark = terminal_colours(DARK, grey="#7b8391", cyan="#63c5c0")
        self.ansi_theme_light = terminal_colours(LIGHT, grey="#6a707a", cyan="#0e7478")
        self.sender = CommandSender(self, client, folder)
        self.sender.navigator = self.main = MainScreen(
            self.sender, self._board_changed, demo=demo, job=job, view=view, board=board
        )

    def get_default_screen(self) -> MainScreen:
        return self.main

    def on_mount(self) -> None:
        self._write(SAVE_TITLE)
        self.sender.returned.subscribe(self, lambda _: self._write(SET_TITLE.format(self.title)))

    def on_unmount(self) -> None:
        self._write(RESTORE_TITLE)

    def _board_changed(self, before: Board | None, after: Board) -> None:
        if before and attention.rings(before, after):
            self.bell()
        title = attention.title(after)
        if title != self.title:
            self.title = title
            self._write(SET_TITLE.format(title))
        self.sender.changed.publish(None)

    def _write(self, sequence: str) -> None:
        if self._driver and not self.is_headless:
            self._driver.write(sequence)

    def action_toggle_dark(self) -> None:
        self.theme = LIGHT.name if self.theme == DARK.name else DARK.name

    def export_screenshot(self, *, title: str | None = None, simplify: bool = False) -> str:
        """Without Rich's web font, a picture asks nothing of the network."""
        svg = super().export_screenshot(title=title, simplify=simplify)
        svg = re.sub(r"\s*@font-face \{.*?\}", "", svg, flags=re.DOTALL)
        return svg.replace("<svg ", '<svg xml:space="preserve" ', 1)  # some viewers drop leading spaces

    def notify(
        self,
        message: str,
        *,
        title: str = "",
        severity: SeverityLevel = "information",
        timeout: float | None = None,
        markup: bool = False,
    ) -> None:
        """Every widget's toasts come through here, and all are literal, and name keys."""
        text = middle_cut(with_keys(literal(message)), 1_000)
        super().notify(text, title=literal(title), severity=severity, timeout=timeout, markup=False)

    def action_help_quit(self) -> None:
        self.notify("Esc closes this, and then q leaves the screen.")

    def run_and_take_leave(self) -> None:
        """Afterwards it says in the shell what goes on without the screen."""
        self.run()
        finish_reads(GRACE)
        if self.return_code:
            raise SystemExit(self.return_code)
        if self._demo:
            print(DEMO_OVER)
        else:
            print(literal("\n".join([*_unfinished(self.sender.in_flight), _farewell(self.sender.client)])))


def _unfinished(in_flight: dict[Future[Outcome], str]) -> list[str]:
    done, waiting = wait(in_flight, GRACE)
    failed = [f"Could not {in_flight[each]}: {each.exception()}" for each in done if each.exception()]
    unanswered = [
        f"No answer yet to '{in_flight[each]}'. `outlast ls` shows what came of it." for each in waiting
    ]
    return failed + unanswered


def _farewell(client: Client) -> str:
    try:
        with client.snapshot() as snapshot:
            moving = sum(job.status in MOVING for job in snapshot.jobs(results=False))
    except EXPECTED_ERRORS as error:
        return f"Detached. {error}"
    going = f"{count(moving, 'job')} {'goes' if moving == 1 else 'go'} on" if moving else "No job is running"
    return f"Detached. {going}. `outlast` opens the screen again."
