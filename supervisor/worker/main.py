"""A worker process, from its connection to its exit."""

import asyncio
import gc
import os
import socket
import traceback
from typing import NoReturn

from ..protocol import messages as m
from .connection import SupervisorConnection
from .worker import Worker


async def work(channel: socket.socket | None = None) -> NoReturn:
    """Serve the supervisor on that socket, or else on stdin and stdout."""
    # The lists of a worktree's files live to the end, and collecting them in vain delays a swap.
    gc.set_threshold(50_000)
    gc.enable()
    code = 1
    try:
        if channel:
            supervisor = SupervisorConnection(*await asyncio.open_connection(sock=channel))
            await Worker(supervisor).serve()
            supervisor.post(m.Gone())  # it is not the supervisor's child, so its exit code is not seen
        else:
            await Worker(await SupervisorConnection.on_stdio()).serve()
        code = 0
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(code)  # an orderly exit would wait for a thread that waits for a supervisor that has gone
