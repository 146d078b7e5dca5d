"""The commands `sync`, `land` and `revert`. Each is answered when it has come to something, or to nothing."""

import time
from collections.abc import Sequence

from ...core import dependencies, doubts, importing, landing, landing_checks, parts
from ...core import sync as syncing
from ...core.checkpoint import list_paths
from ...core.job import Job
from ...core.state import PullTarget
from ...protocol import commands as c
from ...store import commit_message, effects, relations
from ...store import doubts as facts
from ..runner import JobRunner
from . import landing_doubts, trackers
from .context import CommandContext, branch_tip
from .landing_doubts import Found

# What signing a commit needs. The job's own values may be from a login that has since ended.
SIGNING = ("SSH_AUTH_SOCK", "GPG_TTY", "GNUPGHOME", "DISPLAY", "WAYLAND_DISPLAY", "DBUS_SESSION_BUS_ADDRESS")


async def sync(context: CommandContext, command: c.Sync) -> list[JobRunner]:
    runner = context.jobs.runner(command.job)
    job = runner.job
    landing_checks.require_work(job)
    onto = command.onto or job.onto
    unlanded = await context.read(lambda reader: facts.unlanded_parents(reader, job, onto))
    if await _catch_up(context, runner, unlanded):
        return await _await_outcome(context, runner, command, job.step)
    parts.require_no_part(job, context.jobs.state_of(job.plan.part_of) if job.plan.part_of else None)
    if (found := doubts.about_parents(unlanded, onto)) and not context.force:
        raise doubts.question(job, found)
    context.notices += map(str, await trackers.check_issue(context, job))
    if job.pull:
        await trackers.sync_pull_request(context, job, job.pull, command.onto)
    else:
        await branch_tip(job.plan.place.repo, landing.target(job, command.onto))
        await context.jobs.when_idle(job.id)
        context.apply(runner, syncing.begin(runner.job, command.onto))
    return await _await_outcome(context, runner, command, job.step)


async def land(context: CommandContext, command: c.Land) -> list[JobRunner]:
    job, place = context.jobs.runner(command.job).job, time.time()
    landing_checks.require_work(job)
    runner = await context.jobs.when_idle(job.id)
    async with runner.reserving_worker():
        await record_edits(context, runner)
        as_pull = await is_pull_request(context, job, command)
        found = await _accept_and_find_doubts(context, runner, command, as_pull=as_pull)
        await landing_doubts.confirm(context, [(runner, found)])
        await begin(context, runner, command, found, place, as_pull=as_pull)
    return await _await_outcome(context, runner, command, job.step)


async def revert(context: CommandContext, command: c.Revert) -> list[JobRunner]:
    runner = context.jobs.runner(command.job)
    job = runner.job
    undoable = await context.read(lambda reader: effects.undoable(reader, job.id))
    if job.onto:
        await trackers.require_pulled(job, await branch_tip(job.plan.place.repo, job.onto))
    await context.jobs.when_idle(job.id)
    context.apply(runner, landing.revert(runner.job, undoable=bool(undoable)))
    lend_signing_keys(context, job)
    return await _await_outcome(context, runner, command, job.step)


async def is_pull_request(context: CommandContext, job: Job, command: c.Land) -> bool:
    """Refuses a landing on a branch that is not there."""
    onto = landing.target(job, command.onto)
    as_pull = context.settings_of(job).land == "pr" if command.pr is None else command.pr
    if not as_pull:
        await branch_tip(job.plan.place.repo, onto)
    return as_pull


async def find_doubts(
    context: CommandContext,
    runner: JobRunner,
    command: c.Land,
    together: Sequence[int] = (),
    *,
    as_pull: bool,
) -> Found:
    # The issue of an imported job is not read until that is accepted.
    of_issue = await trackers.check_issue(context, runner.job) if runner.job.accepted else []
    job = runner.job
    landing_checks.require_ready(job)
    found = await landing_doubts.find(context, job, command, together)
    onto = landing.target(job, command.onto)
    of_pull = doubts.about_pull_request(job, onto, asked_for=command.pr, as_pull=as_pull)
    return found._replace(doubts=[*found.doubts, *of_pull, *of_issue])


async def begin(
    context: CommandContext, runner: JobRunner, command: c.Land, found: Found, place: float, *, as_pull: bool
) -> None:
    """Put a job whose doubts are answered in line."""
    job = runner.job
    pr, message = await pull_and_message(context, job, command, as_pull=as_pull)
    await context.jobs.when_idle(job.id)
    line = landing.InLine(place, found.parents_on_their_way)
    context.apply(runner, landing.land(runner.job, command, message, found.change.digest, line, pr))
    lend_signing_keys(context, job)


async def pull_and_message(
    context: CommandContext, job: Job, command: c.Land, *, as_pull: bool
) -> tuple[PullTarget | None, str]:
    """Where the pull request goes, if the landing is one, and the commit's message."""
    pr = await trackers.pull_target(context, job, landing.target(job, command.onto)) if as_pull else None
    message = command.message or await context.read(
        lambda reader: commit_message.message_at(reader, job.id, job.step)
    )
    return pr, message


async def _catch_up(context: CommandContext, runner: JobRunner, unlanded: Sequence[int]) -> bool:
    """Take the later work of a stale job's parents and parts. False if there is none that the branch lacks."""
    job = runner.job
    stale = await context.read(lambda reader: relations.stale(reader, job.id))
    if not (wanted := stale if unlanded else [other for other in stale if other in job.part_jobs]):
        return False
    await context.jobs.commit_edits(wanted)
    await context.jobs.when_idle(job.id)
    landing_checks.require_work(runner.job)
    others = [context.jobs.runner(other).job for other in wanted]
    context.apply(runner, dependencies.catch_up(runner.job, others))
    return True


async def record_edits(context: CommandContext, runner: JobRunner) -> None:
    job = runner.job
    landing_checks.require_ready(job)
    await runner.settled()
    await runner.record_edits()
    if edits := await context.read(lambda reader: reader.changes(job.id, job.step, runner.job.step)):
        context.notices.append(f"Your edits in the worktree are included: {list_paths(edits)}")


async def _accept_and_find_doubts(
    context: CommandContext, runner: JobRunner, command: c.Land, *, as_pull: bool
) -> Found:
    """A yes to the doubts about an imported job accepts it, and that may bring up more."""
    found, job = await find_doubts(context, runner, command, as_pull=as_pull), runner.job
    if not job.accepted and doubts.are_answered(job, found.doubts, yes=context.force):
        await runner.live.record(importing.accept(context.user))
        found = await find_doubts(context, runner, command, as_pull=as_pull)
    if runner.job.accepted:
        landing_checks.require_change(runner.job, found.change)
    return found


async def _await_outcome(
    context: CommandContext, runner: JobRunner, command: c.Sync | c.Land | c.Revert, first_step: int
) -> list[JobRunner]:
    while landing.under_way(runner.job):
        await runner.live.changed()
    await runner.settled()
    context.notices += landing.outcome(runner.job, command, first_step)
    return [runner]


def lend_signing_keys(context: CommandContext, job: Job) -> None:
    if env := context.shared.envs.get(job.id):
        context.shared.envs[job.id] = env | {
            name: context.env[name] for name in SIGNING if name in context.env
        }
