"""The MCP server as an agent starts it: stdio copied to the worker's socket.

One runs beside every agent, so it imports as little as it can.
"""

import json
import os
import socket
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress

from ..system import sockets

CHUNK = 1 << 16


def call_tool(socket_path: str, name: str, arguments: Mapping[str, object]) -> str:
    """The tool's answer. Raises ValueError if it refuses, and OSError if the worker is gone."""
    params = {"name": name, "arguments": arguments}
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    with sockets.connect(socket_path) as connection, connection.makefile("rb") as replies:
        connection.sendall(json.dumps(request).encode() + b"\n")
        line = replies.readline()
    if not line.endswith(b"\n"):
        raise ConnectionError("the attempt ended before it answered")
    reply = json.loads(line)
    if "error" in reply:
        raise ValueError(reply["error"]["message"])
    text = reply["result"]["content"][0]["text"]
    if reply["result"]["isError"]:
        raise ValueError(text)
    return text


def main(socket_path: str) -> None:
    try:
        connection = sockets.connect(socket_path)
    except OSError as error:
        sys.exit(f"outlast: no attempt is listening at {socket_path}: {error.strerror}")
    threading.Thread(target=_copy_stdin, args=[connection], daemon=True).start()
    with suppress(ConnectionError):
        while data := connection.recv(CHUNK):
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()


def as_hook(socket_path: str, tool: str) -> None:
    """Give a tool the JSON on stdin, and print its answer."""
    sys.stdout.write(call_tool(socket_path, tool, json.load(sys.stdin.buffer)))


def _copy_stdin(connection: socket.socket) -> None:
    with suppress(OSError):
        while data := os.read(0, CHUNK):
            connection.sendall(data)
        connection.shutdown(socket.SHUT_WR)


if __name__ == "__main__":
    if len(sys.argv) > 2:
        as_hook(sys.argv[1], sys.argv[2])
    else:
        main(sys.argv[1])
