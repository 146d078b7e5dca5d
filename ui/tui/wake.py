"""When to read the store again."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from ...supervisor.client.client import Client

SOON = 0.05  # seconds
TICK = 1.0  # a supervisor that is killed writes nothing, so it is looked for this often
IDLE = 30.0  # for the jobs' ages


async def keep_fresh(client: Client, read: Callable[[], None], on_change: Callable[[], None]) -> None:
    """Read at each write, and then at doubling intervals: a commit shows only after its write is synced.

    While writes go on it keeps its own pace, since the watcher gathers them for 0.15 s.
    `on_change` is called when anything in the state folder may have changed, such as a model's live text.
    """
    written, seen, delay = asyncio.Event(), client.write_stamp(), SOON

    def check() -> None:
        on_change()
        if seen != client.write_stamp():
            written.set()

    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(_watch(client, check))
        while True:
            read()
            with suppress(TimeoutError):
                async with asyncio.timeout(delay):
                    await written.wait()
            written.clear()
            stamp = client.write_stamp()
            delay = SOON if stamp != seen else min(delay * 2, IDLE)
            seen = stamp


async def _watch(client: Client, check: Callable[[], None]) -> None:
    await asyncio.sleep(TICK)  # the first paint does not wait for this import
    from watchfiles import awatch  # pyright: ignore[reportUnknownVariableType]

    while True:
        check()
        with suppress(OSError):  # no folder yet, or no watches left: this loop polls instead
            async for _ in awatch(
                client.state_folder,
                watch_filter=None,
                recursive=False,
                debounce=100,
                rust_timeout=int(TICK * 1000),
                yield_on_timeout=True,
            ):
                check()
        await asyncio.sleep(TICK)
