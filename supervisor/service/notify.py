"""Sends a notification: through the user's own command, or else to the desktop."""

import asyncio
import json
import os
import shutil
import signal
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict

from ..core.notifications import Notification
from ..protocol.text import literal

TIMEOUT = 20.0  # seconds
# The texts are arguments, never part of a script.
DESKTOP = (
    ("notify-send", "--app-name=Outlast", "--"),
    (
        "osascript",
        "-e",
        "on run a",
        "-e",
        "display notification item 2 of a with title item 1 of a",
        "-e",
        "end run",
    ),
)


async def send(command: str | None, notification: Notification, env: Mapping[str, str]) -> str | None:
    """Gives what went wrong with the user's own notifier. A desktop that is not there is no news."""
    if command is None:
        program = next((each for each in DESKTOP if shutil.which(each[0], path=env.get("PATH"))), None)
        texts = [
            f"Job {notification.job}: {notification.title}" if notification.job else notification.title,
            f"{notification.cause} Next: {notification.next}",
        ]
        if program:
            await _run([*program, *map(literal, texts)], notification, env)
        return None
    return await _run(["/bin/sh", "-c", command], notification, env)


async def _run(command: list[str], notification: Notification, env: Mapping[str, str]) -> str | None:
    try:
        child = await asyncio.create_subprocess_exec(
            *command,
            cwd=notification.repo,
            env=env,
            process_group=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
        )
    except OSError as error:
        return str(error)
    try:
        await asyncio.wait_for(child.communicate(json.dumps(asdict(notification)).encode() + b"\n"), TIMEOUT)
    except TimeoutError:
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
        return f"it was still running after {TIMEOUT:g} s"
    return f"it exited with {child.returncode}" if child.returncode else None
