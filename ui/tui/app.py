"""The screen. It is a client like the command line, so closing it stops nothing."""

from concurrent.futures import Future, wait

from textual.app import App
from textual.notifications import SeverityLevel

from ...supervisor.core.text import count, literal, middle_cut
from ...supervisor.core.words import MOVING
from ...supervisor.service.client import Client, Sent
from ...supervisor.store import jobs
from .background import TROUBLE
from .look import THEME
from .main import Main

GRACE = 3.0  # seconds that a quit gives a command which may not have reached the supervisor yet


class Outlast(App[None]):
    TITLE = "outlast"
    ENABLE_COMMAND_PALETTE = False

    def __init__(self, client: Client, folder: str, *, demo: bool = False) -> None:
        super().__init__()
        self.register_theme(THEME)
        self.theme = THEME.name
        self.main = Main(client, folder, demo=demo)

    def on_mount(self) -> None:
        self.push_screen(self.main)

    def notify(
        self,
        message: str,
        *,
        title: str = "",
        severity: SeverityLevel = "information",
        timeout: float | None = None,
        markup: bool = False,
    ) -> None:
        """Every widget's toasts come through here, and all are literal."""
        text = middle_cut(literal(message), 1_000)
        super().notify(text, title=literal(title), severity=severity, timeout=timeout, markup=False)

    def action_help_quit(self) -> None:
        self.notify("Esc closes this, and then q leaves the screen.")


def open_screen(client: Client, folder: str, *, demo: bool = False) -> None:
    """`folder` is where new jobs start."""
    app = Outlast(client, folder, demo=demo)
    app.run()
    if app.return_code:
        raise SystemExit(app.return_code)
    if demo:
        print(
            "The demo is thrown away, with its repository and jobs. Run `outlast` in a repository of your own."
        )
    else:
        print(literal("\n".join([*_unfinished(app.main.under_way), _farewell(client)])))


def _unfinished(under_way: dict[Future[Sent], str]) -> list[str]:
    done, waiting = wait(under_way, GRACE)
    said = [f"Could not {under_way[each]}: {error}" for each in done if (error := each.exception())]
    return said + [
        f"No answer yet to '{under_way[each]}'. `outlast ls` shows what came of it." for each in waiting
    ]


def _farewell(client: Client) -> str:
    try:
        with client.read() as reader:
            moving = sum(job["status"] in MOVING for job in jobs.listing(reader))
    except TROUBLE as error:
        return f"Detached. {error}"
    going = f"{count(moving, 'job')} {'goes' if moving == 1 else 'go'} on" if moving else "No job is running"
    return f"Detached. {going}. `outlast` opens the screen again."
