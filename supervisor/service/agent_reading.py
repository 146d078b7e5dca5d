"""Answers `outlast show` and `outlast trace` for an agent on another machine, which has no store."""

import asyncio
import json
import os
import re

from ..protocol.types import Refusal
from ..system import python
from ..system.home import Home

WORD = re.compile(r"\d+|--json|--(at|before)(=\d+)?")


async def run_command(home: Home, job: int, encoded: str) -> bytes:
    """Run the real command here, so that it prints there what it would here. It reads only that job."""
    verb, *words = json.loads(encoded)
    if verb not in ("show", "trace") or not all(map(WORD.fullmatch, words)):
        raise Refusal("On another machine, `show` and `trace` take only a step, --at, --before and --json.")
    first = next((i for i, word in enumerate(words) if word.isdigit() and not _is_value(words, i)), None)
    if first is not None and int(words.pop(first)) != job:
        raise Refusal(
            f"On another machine, only job {job} can be read. `outlast recall` searches the others."
        )
    child = await asyncio.create_subprocess_exec(
        *python.command("ui.cli", verb, str(job), *words),
        cwd="/",
        env={**os.environ, "OUTLAST_HOME": str(home.state)},
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
    )
    output, error = await child.communicate()
    if child.returncode:
        raise Refusal(error.decode(errors="replace").strip().removeprefix("outlast: "))
    return output


def _is_value(words: list[str], index: int) -> bool:
    return index > 0 and words[index - 1] in ("--at", "--before")
