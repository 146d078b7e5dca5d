"""Carries out an agent's approved call, outside the sandbox."""

import asyncio
import os
import shutil
from pathlib import Path

from ...adapters import contract as c
from ...adapters.outside import FileEdit, file_edit
from ..rules.call_parts import absolute
from ..sandbox.job_sandbox import APPROVED
from ..workspace.pushes import approved_push_env
from .attempt import Attempt


def folder_of(attempt: Attempt, call: c.Call) -> str:
    """The folder in which the agent means a call to run, with links followed."""
    folder = absolute(call.cwd, str(attempt.context.agent_folder), attempt.env.get("HOME", ""))
    return os.path.realpath(folder)


async def carry_out(attempt: Attempt, call: c.Call) -> c.OutsideResult | None:
    """Returns None for a kind of edit that only the agent can make."""
    folder = folder_of(attempt, call)
    if call.kind == "shell":
        return await _run(attempt, call, Path(folder))
    if not (edit := file_edit(call)):
        return None
    try:
        path = Path(absolute(edit.path, folder, attempt.env.get("HOME", "")))
        await asyncio.to_thread(_apply, edit, path)
    except (OSError, ValueError) as error:
        return c.OutsideResult(1, attempt.mask(str(error)))
    return c.OutsideResult(0, attempt.mask(f"Wrote {path}."))


async def _run(attempt: Attempt, call: c.Call, folder: Path) -> c.OutsideResult:
    shell = shutil.which("bash") or "/bin/sh"  # agents write for bash
    env = attempt.env | approved_push_env(attempt.context.paths)
    attempt.alive()
    try:
        with attempt.live.output_of(call.id) as heard:
            code, output = await attempt.context.programs.run(
                [shell, "-c", call.title], folder, env, access=APPROVED, heard=heard
            )
    except c.Failed as failed:  # as when the folder is gone
        code, output = 127, str(failed)
    await attempt.block_if_over()  # it was we who ended it, so its code says nothing
    return c.OutsideResult(code, attempt.mask(output))


def _apply(edit: FileEdit, path: Path) -> None:
    """Write in place, so that the file keeps its mode and its links."""
    content = edit.new.encode()
    if edit.old is not None:
        before, old = path.read_bytes(), edit.old.encode()
        found = before.count(old)
        if found == 0 or (found > 1 and not edit.everywhere):
            raise ValueError(f"The text to replace is in {path} {found} times, so nothing was changed.")
        content = before.replace(old, content)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
