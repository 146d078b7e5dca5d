"""The supervisor as a client starts it: `python -m outlast.supervisor.service STATE CONFIG`."""

import gc
import sys


def main() -> None:
    gc.disable()  # all that the imports make lives to the end
    from ..launch.fork_server import FORK_SERVER

    FORK_SERVER.start_by_fork()  # before the imports that no worker needs

    from pathlib import Path

    from ..protocol.types import Refusal
    from ..system.home import LOCK_WAS_HELD, Home
    from .server import AlreadyRunning, serve

    gc.freeze()
    gc.enable()
    try:
        serve(Home(*map(Path, sys.argv[1:])), for_good=False)
    except AlreadyRunning:
        sys.exit(LOCK_WAS_HELD)
    except Refusal as refusal:
        sys.exit(str(refusal))


main()
