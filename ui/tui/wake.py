"""When to read the store again."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from watchfiles import awatch  # pyright: ignore[reportUnknownVariableType]

from ...supervisor.home import Home

SOON = 0.1  # seconds
TICK = 1.0  # while a job moves: for clocks, and because a supervisor that is killed writes nothing
IDLE = 30.0  # for the jobs' ages


async def keep_fresh(home: Home, read: Callable[[], None], moving: Callable[[], bool]) -> None:
    """Read at each write, and then at doubling intervals: a commit shows only after its write is synced."""
    written = asyncio.Event()
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(_watch(home, written))
        delay = SOON
        while True:
            written.clear()
            read()
            with suppress(TimeoutError):
                async with asyncio.timeout(delay):
                    await written.wait()
            delay = SOON if written.is_set() else min(delay * 2, TICK if moving() else IDLE)


async def _watch(home: Home, written: asyncio.Event) -> None:
    seen = _stamp(home)

    def look() -> None:
        nonlocal seen
        if seen != (seen := _stamp(home)):
            written.set()

    while True:
        with suppress(OSError):  # no folder yet, or no watches left: the loop below polls instead
            async for _ in awatch(
                home.state,
                watch_filter=None,
                recursive=False,
                debounce=100,
                rust_timeout=int(TICK * 1000),
                yield_on_timeout=True,
            ):
                look()
        await asyncio.sleep(TICK)
        look()


def _stamp(home: Home) -> list[tuple[int, int]]:
    """Tells a write from a read. A reader raises events too, as it makes and removes an empty WAL file."""
    found: list[tuple[int, int]] = []
    for path in (home.database, home.database.with_name(f"{home.database.name}-wal"), home.identity):
        with suppress(OSError):
            if (stat := path.stat()).st_size:
                found.append((stat.st_size, stat.st_mtime_ns))
    return found
