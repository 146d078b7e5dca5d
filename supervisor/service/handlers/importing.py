"""The command `import`, and the acceptance without which an imported job runs nothing."""

import asyncio
import os
import tempfile
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO

from ...bundle import container, reading
from ...bundle.acceptance import acceptance_text
from ...bundle.container import Unsound
from ...bundle.reading import Bundle
from ...core import importing, recording
from ...core.job import Job
from ...core.plan import Plan
from ...protocol import commands as c
from ...protocol.types import NeedsConfirmation, Refusal
from ...settings import planning, trust
from ...settings.config import Settings
from ...store import effects, history
from ...store import requests as stored
from ...store.history import StoredEvent
from ...system import branches, faults, packs
from ...system.git import GitError
from ...system.pins import Pin
from ..jobs import IMPORT_SCRATCH
from ..runner import JobRunner
from .context import CommandContext


async def import_bundle(context: CommandContext, command: c.Import) -> list[JobRunner]:
    settings = _with_repository_limits(context.settings(command.repo), command.repo)
    state = context.shared.home.state
    with (
        tempfile.TemporaryDirectory(prefix=IMPORT_SCRATCH, dir=state) as scratch,
        tempfile.TemporaryFile(dir=state) as copy,
    ):
        try:
            bundle = await asyncio.to_thread(_read, command, copy, Path(scratch))
            await asyncio.to_thread(bundle.objects.release)
        except Unsound as unsound:
            raise Refusal(f"{command.file} {unsound}.") from None
        except (OSError, GitError) as error:
            raise Refusal(f"Cannot import {command.file}: {error}. Mend that, and try again.") from None
        with context.jobs.sparing({part.name for part in bundle.blobs}):
            for part in bundle.blobs:
                data = b"".join(part.chunks())
                await context.shared.journal.save_blob(part.name, data, is_text=part.name in bundle.texts)
            faults.reach("import.blobs_saved")
            runner = await _add(context, bundle, _plan(bundle, settings, command.repo))
    await runner.settled()
    job = runner.job
    faults.reach("import.added")
    context.settings_of(job)
    context.notices += importing.differences(job, bundle.left)
    if not job.landed:
        context.notices += await asyncio.to_thread(list, _lacking_here(job, settings, context.env))
    return [runner]


async def require_accepted(context: CommandContext, command: c.Command) -> None:
    """With `force`, this is the acceptance."""
    if not importing.needs_acceptance(command):
        return
    for number in await _jobs_at_stake(context, command):
        runner = context.jobs.runner(number)
        if runner.job.accepted:
            continue
        if not context.force:
            raise NeedsConfirmation(await context.read(partial(acceptance_text, job=runner.job)))
        await runner.live.record(importing.accept(context.user))


async def _jobs_at_stake(context: CommandContext, command: c.Command) -> list[int]:
    """The jobs whose programs a command could run."""
    match command:
        case c.RequestCommand(request=request):
            return [(await context.read(lambda reader: stored.one(reader, request))).job]
        case c.Revert(job=job):  # it runs the undos of every job that shares the ledger
            return await context.read(lambda reader: effects.jobs_sharing_ledger(reader, job))
        case c.JobCommand():
            return [command.job]
        case _:
            return []


def _read(command: c.Import, copy: IO[bytes], scratch: Path) -> Bundle:
    """From a copy, so that what is checked is what is stored."""
    if not os.path.isfile(command.file):
        raise Unsound("is no file. Check its path")
    with open(command.file, "rb") as file:
        container.copy(file, copy)
    return reading.read(copy, command.repo, scratch)


def _with_repository_limits(settings: Settings, repo: str) -> Settings:
    """Add what the repository's own file forbids. That holds even before it is trusted, as in a new clone."""
    with suppress(ValueError):
        table = tomllib.loads(trust.read(trust.file_of(repo)) or "")
        own = Settings.model_validate({key: table[key] for key in ("rules", "protect") if key in table})
        ask, deny = settings.rules.ask + own.rules.ask, settings.rules.deny + own.rules.deny
        rules = settings.rules.model_copy(update={"ask": ask, "deny": deny})
        return settings.model_copy(update={"rules": rules, "protect": settings.protect + own.protect})
    return settings


def _plan(bundle: Bundle, settings: Settings, repo: str) -> Plan:
    created = history.fold(bundle.left.id, None, bundle.history[:1]).plan
    plan = importing.plan_here(bundle.left, created, repo, planning.rules_of(settings), settings.protect)
    fallback = tuple(agent for agent in plan.fallback if agent.name in settings.agents)
    return replace(plan, fallback=fallback, project=trust.file_of(repo).exists())


async def _add(context: CommandContext, bundle: Bundle, plan: Plan) -> JobRunner:
    """One transaction. No job takes a turn in the ledger between the look at it and that."""
    ids = context.shared.request_ids
    async with context.shared.ledger:
        here = await context.read(lambda reader: effects.ledger_entries(reader, bundle.left.ledger))
        past = [StoredEvent(recording.number_request(event, ids), at) for event, at in bundle.history[1:]]
        turns = list(importing.reconcile(bundle.ledger, bundle.own, here))
        runner = await context.jobs.add(
            plan,
            context.env,
            lambda job: turns + importing.hold(job, bundle.left),
            past,
            partial(_pin, bundle),
        )
    runner.live.lent_env = context.env  # its own comes from whoever sets it going
    return runner


def _pin(bundle: Bundle, job: Job) -> None:
    """Hold the checkpoints' objects, and the commits that a landing made."""
    place = job.plan.place
    made = [commit for commit in (job.landed, job.pull.commit if job.pull else None) if commit]
    Pin(place.repo, place.uid).add(bundle.pins | packs.present(place.repo, made))


def _lacking_here(job: Job, settings: Settings, env: dict[str, str]) -> Iterator[str]:
    """Notices of the agents and the branch that the job needs, and this machine does not have."""
    other = next(iter(settings.installed(env)), "AGENT")
    for role, agent in job.agents_by_role.items():
        try:
            settings.choose(agent.name, agent.model, env)
        except Refusal as refusal:
            when = "" if role == job.role else f"when it comes to {role or 'that agent'}, "
            yield f"{refusal} Or go on with another: {when}`outlast swap {job.id} {other}`."
    if job.onto and not branches.local_tip(job.plan.place.repo, job.onto):
        yield (
            f"It lands on {job.onto}, which is no branch here. Make that (`git switch {job.onto}`), "
            f"or choose another with `outlast land {job.id} --onto BRANCH`."
        )
