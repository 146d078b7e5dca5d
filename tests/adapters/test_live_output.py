"""The agents whose protocols give a call's output while it runs."""

import asyncio

import pytest

from ..support import model as m
from .host import until


@pytest.mark.parametrize("name", ["codex", "opencode"])
async def test_output_comes_before_the_call_ends(bench, name):
    command = "until test -e seen; do echo tick $((6 * 7)); sleep 0.1; done"
    host = await bench.start(name, m.shell(command))
    turn = asyncio.create_task(host.adapter.turn("Go."))
    await until(lambda: any("tick 42" in output for output in host.outputs.values()))
    assert host.statuses == []
    (bench.worktree / "seen").touch()
    await turn
