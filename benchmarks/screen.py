"""Opening the screen on a crowded store, and moving through the long job's transcript and trace."""

import statistics
import sys
import time

from tests.support.user import PROGRAM

from .fixtures import crowd
from .rig import Row, in_turns, percentile, timed
from .terminal import terminal

OPENED = "nothing to land"  # drawn once the list, and the first job's Review, have been read
TRANSCRIPT = "continues it"  # the end of the long job's transcript
PAGE_UP = "\x1b[5~"
EMPTY = """
from textual.app import App
from textual.widgets import Static
class Empty(App):
    def compose(self): yield Static("Nothing here")
Empty().run()
"""


def run(rig):
    with crowd(rig) as user:
        if user.show(1)["status"] != "paused":  # as the group `history` leaves it; it would then be the first
            user("kill", 1)
            user("shutdown")
        with user.client.read() as reader:
            latest = reader.latest(1)

        ours, empty = in_turns(
            rig.rounds,
            lambda: _open(user, OPENED, PROGRAM),
            lambda: _open(user, "Nothing here", sys.executable, "-c", EMPTY),
        )
        what = f"Opening the screen on {rig.jobs:,} jobs and {rig.long:,} steps"
        yield Row(what, ours, "ms", empty, "an empty Textual app", 1.5)

        with terminal(user, PROGRAM) as screen:
            screen.expect(OPENED)
            screen.press(":")
            screen.expect("An action")
            screen.press("job 1\r")
            screen.expect(TRANSCRIPT)
            screen.rest(1)
            screen.press("kk")
            screen.rest(1)
            talk = [_moved(screen, "k", "▌") for _ in range(rig.samples)]
            pages = [_moved(screen, PAGE_UP, "▌") for _ in range(min(rig.samples, rig.long // 100))]
            screen.press("h")
            screen.rest(1)
            trace = [_moved(screen, "k", rf"▌ *{latest - back} ") for back in range(1, rig.samples + 1)]
        for what, taken in {
            "up that transcript": talk,
            "a page up it": pages,
            "up that trace": trace,
        }.items():
            yield Row(f"Key to paint, {what}", statistics.median(taken), most=30)
            yield Row("The same at the 95th percentile", percentile(taken, 95))


def _open(user, pattern, *command):
    start = time.perf_counter()
    with terminal(user, *command) as screen:
        screen.expect(pattern)
        return (time.perf_counter() - start) * 1000


def _moved(screen, key, cursor):
    screen.rest(0.15)
    return timed(lambda: (screen.press(key), screen.expect(cursor)))
