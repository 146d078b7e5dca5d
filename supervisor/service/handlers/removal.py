"""The commands `rm` and `gc`."""

from pathlib import Path

from ...core import removal
from ...protocol import commands as c
from ...protocol.types import ENDED
from ...store.change import change_at, changed_since_landing
from ..runner import JobRunner
from . import freeing, leases
from .context import CommandContext


async def remove(context: CommandContext, command: c.Remove) -> list[JobRunner]:
    runner = await context.jobs.when_idle(command.job)
    if not context.force:
        await runner.record_edits()
        job = runner.job
        change, place = await context.read(lambda reader: change_at(reader, job.id)), job.plan.place
        late = await context.read(lambda reader: changed_since_landing(reader, job))
        has_worktree = Path(place.worktree).exists() or bool(job.stale_worktrees)
        removal.confirm_loss(
            job, change, late, has_worktree=has_worktree, moved_aside=Path(place.folder, "aside").exists()
        )
    await context.jobs.when_idle(command.job)
    await context.apply(runner, removal.remove(runner.job, force=context.force)).settled()
    if not runner.live.deleted:
        raise removal.not_removed(runner.job, force=context.force)
    return [runner]


async def gc(context: CommandContext, command: c.Gc) -> list[JobRunner]:
    """Remove worktrees that nobody will want again, and blobs that nothing names. Traces stay."""
    old = [] if command.older_than is None else await freeing.choose(context, command.older_than)
    cleared: list[JobRunner] = []
    away: set[str] = set()  # each try at a machine that is down may take half a minute
    for job in await context.jobs.having(*ENDED):
        runner = await context.jobs.when_idle(job)
        events = removal.clear_if_unwanted(runner.job)
        is_here = Path(runner.job.plan.place.worktree).exists()
        if not events or not (is_here or set(runner.job.worktrees_left) - away):
            continue
        runner.live.freed = 0
        await context.apply(runner, events).settled()
        context.freed += runner.live.freed or 0
        away.update(runner.job.worktrees_left)
        if runner.job.refusal:
            context.notices.append(runner.job.refusal)
        elif is_here or not runner.job.worktrees_left:
            cleared.append(runner)
        else:
            context.notices += runner.live.notices
            runner.live.notices.clear()
    await leases.release_unused(context)
    await freeing.free_checkpoints(context, old)
    home = context.shared.home
    before = home.database_size()
    await context.shared.journal.compact(context.jobs.arriving)
    context.freed += max(0, before - home.database_size())
    return cleared
