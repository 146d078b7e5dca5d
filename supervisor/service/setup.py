"""Sets a worktree up: first its copied files, and then the `setup` command, which runs as an attempt."""

from ..core import setup
from ..protocol import messages as m
from ..settings.config import Settings
from .connection import WorkerConnection
from .live_job import LiveJob


async def set_up(live: LiveJob, worker: WorkerConnection, settings: Settings) -> bool:
    """Copy the ignored files that a worktree needs. True if the `setup` command is still to run, as an attempt."""
    agents_own = [pattern for profile in settings.agents.values() for pattern in profile.local]
    await worker.order(m.CopyFiles(patterns=[*settings.copied, *agents_own]), m.FilesCopied)
    skipped = setup.skip(live.job, settings.setup)
    live.append(skipped)
    return not skipped
