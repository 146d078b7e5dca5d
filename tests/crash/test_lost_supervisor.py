"""A worker whose supervisor has been killed."""

import asyncio
import socket

import pytest
from outlast.supervisor.protocol.messages import SaveBlob
from outlast.supervisor.worker.connection import SupervisorConnection


def test_only_the_reading_end_reports_it():
    """A scan that outlives its caller has nobody to raise to, and would leave a traceback in the log."""

    async def send_to_nobody():
        ours, theirs = socket.socketpair()
        connection = SupervisorConnection(*await asyncio.open_connection(sock=ours))
        theirs.close()
        await connection.send(SaveBlob(blob="0" * 40), b"content")
        with pytest.raises((EOFError, ConnectionError)):
            await connection.receive()

    asyncio.run(send_to_nobody())
