"""Work that spans the database and the disk. Each is on record before it begins, and can be run again."""

from collections.abc import Awaitable, Callable

from ...core import setup
from ...core.job import DueOperation
from ..connection import WorkerConnection
from ..live_job import LiveJob
from . import drop, landing, removal, swap, take, undo


async def _prepare(live: LiveJob, worker: WorkerConnection) -> None:
    await worker.open_worktree()
    live.append(setup.prepared())


async def _bring_files_back(live: LiveJob, worker: WorkerConnection) -> None:
    await worker.open_worktree()


OPERATIONS: dict[DueOperation, Callable[[LiveJob, WorkerConnection], Awaitable[None]]] = {
    "prepare": _prepare,
    "return": _bring_files_back,
    "swap": swap.carry_out,
    "rewind": swap.carry_out,
    "restart": swap.carry_out,
    "drop": drop.carry_out,
    "sync": landing.merge,
    "take": take.take_work,
    "revert": landing.make_revert_commit,
    "advance": landing.fast_forward,
    "undo": undo.undo_effects,
    "clear": removal.clear_worktree,
    "remove": removal.delete_job,
}
