"""Opening the screen. Importing Textual takes most of the time, so another core lists the jobs meanwhile."""

import gc
import os
import pickle
import select
import signal
import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from ...supervisor.client.client import Client
from ...supervisor.client.snapshot import Snapshot
from ...supervisor.protocol.views import Board

if TYPE_CHECKING:
    from .view import ViewName

PATIENCE = 1.0  # seconds, after which the screen opens empty, and reads the jobs itself


def open_screen(
    client: Client, folder: str, *, demo: bool = False, job: int | None = None, view: "ViewName | None" = None
) -> None:
    """`folder` is where new jobs start. With a `job`, it opens in that job."""
    gc.disable()
    first_board = None if demo else read_board_aside(client)  # the demo has a thread, so it must not fork
    from .app import Outlast

    app = Outlast(client, folder, demo=demo, job=job, view=view, board=first_board and first_board())
    # Drawing makes many small objects, and each full collection would hold up a key.
    gc.freeze()
    gc.set_threshold(50_000)
    gc.enable()
    sys.setswitchinterval(0.001)  # and so would a thread that reads, for 5 ms at every turn
    app.run_and_take_leave()


def read_board(snapshot: Snapshot, last: Board) -> Board:
    midnight = time.mktime((*time.localtime()[:3], 0, 0, 0, 0, 0, -1))
    return snapshot.board(last, spent_since=midnight)


def read_board_aside(client: Client) -> Callable[[], Board | None]:
    """In a process, since a thread would only take turns with the imports.

    What it returns waits for the board. That is None if the read fails or is slow: the screen's own then says why.
    """
    ours, its = os.pipe()
    if not (child := os.fork()):
        try:
            os.close(ours)
            with client.snapshot() as snapshot:
                board = read_board(snapshot, Board())
            with open(its, "wb") as pipe:
                pipe.write(pickle.dumps(board))
            os._exit(0)
        finally:
            os._exit(1)
    os.close(its)

    def wait() -> Board | None:
        with open(ours, "rb") as pipe:
            if not select.select([pipe], [], [], PATIENCE)[0]:
                os.kill(child, signal.SIGKILL)
            pickled = pipe.read()
        return None if os.waitpid(child, 0)[1] else pickle.loads(pickled)

    return wait
