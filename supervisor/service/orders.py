"""What a worker is told, from the store and the settings. It never opens either for itself."""

import asyncio
import json
from dataclasses import asdict, replace
from pathlib import Path

from ...adapters.own_settings import read_rules
from ...adapters.own_settings.files import project_folders
from ..core import attempts, brief
from ..core.effects import Effect
from ..core.job import Job
from ..core.plan import Limits
from ..insight import report
from ..protocol import messages as m
from ..protocol.types import LOCAL, Refusal
from ..settings.config import Settings
from ..store import brief_inputs, checks, doubts, effects, pull_requests, recall
from ..store.reader import Reader
from .live_job import LiveJob


def limits_of(job: Job, settings: Settings) -> Limits:
    given = settings.limits
    return attempts.limits_left(job, Limits(given.stall, given.tool, given.hold, given.time, given.cost_usd))


def open_worktree(reader: Reader, job: Job, worker: str, *, watch: bool) -> m.OpenWorktree:
    """A remote worktree is never taken as found: it may hold the half of a call that a lost link cut off."""
    before = job.operation.before if job.operation else None
    behind = worker in job.stale_worktrees
    left_at = job.stale_worktrees.get(worker, job.step)
    return m.OpenWorktree(
        stored=reader.checkpoint(job.id),
        restoring=None if before is None else reader.checkpoint(job.id, before),
        left=reader.checkpoint(job.id, left_at) if behind or worker != LOCAL else None,
        moving=behind or worker != job.files_on,
        watch=watch,
        carry=job.plan.dirty,
        pins=set() if job.prepared and worker == LOCAL else reader.pins(job.id),
        onto=job.onto,
        adopted_files=job.plan.adopted_files,
    )


async def for_attempt(live: LiveJob) -> m.AttemptOrder:
    job, settings = live.job, live.settings()
    limits, stage = limits_of(job, settings), job.stage
    match job.task.kind:
        case "setup":
            return m.RunCommands(commands=[("", settings.setup or "true")], limits=limits, failure="setup")
        case "check":
            return await live.read(lambda reader: _checks(reader, job, settings, limits))
        case "land":
            return await live.read(lambda reader: _squash(reader, job, limits))
        case "publish":
            return await live.read(lambda reader: _publish(reader, job, limits, live.lent_env))
        case "wait":
            return m.RunWait(stage=stage, until=job.progress.until, limits=limits)
        case "effect":
            return m.RunEffect(
                effect=Effect(stage.name, stage.run[0], stage.probe, stage.undo), limits=limits
            )
        case _:
            order = await live.read(lambda reader: _agent(reader, job, settings, limits))
            if job.next_worker == LOCAL:
                return order
            # The other machine has none of the agent's settings, and must not be the looser for it.
            folders = project_folders(Path(job.plan.place.repo), Path(job.plan.subfolder))
            env = live.env | order.profile.env
            rules = await asyncio.to_thread(read_rules, order.profile.settings_format, folders, env)
            return order.model_copy(update={"agent_rules": rules})


def answer_query(reader: Reader, job: int, query: m.Query) -> bytes:
    match query.what:
        case "blob":
            if data := reader.blob(query.key):
                return data
            raise Refusal(f"The store lacks blob {query.key}. `outlast verify` says what else is damaged.")
        case "effect":
            entry = effects.entry(reader, job, query.key)
            return json.dumps(asdict(entry) if entry else None).encode()
        case "recall":
            return recall.recall(reader, job, query.key).encode()
        case "brief":
            return brief.brief(brief_inputs.gather(reader, job, reader.latest(job))).encode()
        case "notes":
            return json.dumps([asdict(note) for note in reader.notes(job, reader.latest(job))]).encode()
        case "command":
            raise AssertionError("agent_reading answers it")


def _checks(reader: Reader, job: Job, settings: Settings, limits: Limits) -> m.RunCommands:
    stages = job.plan.workflow.final_checks if job.landing else [job.stage]
    commands = [(stage.folder, command) for stage in stages for command in stage.run]
    tried = checks.results_on_base(reader, job.id)
    base = m.BaseTrial(copied=settings.copied, setup=settings.setup, teardown=settings.teardown, tried=tried)
    return m.RunCommands(commands=commands, limits=limits, base=base)


def _squash(reader: Reader, job: Job, limits: Limits) -> m.RunSquash:
    landing = job.landing
    assert landing and landing.message
    branch = _pull_branch(job) if landing.pr else landing.onto
    keep = doubts.own_commits(reader, job) if landing.keep_commits else []
    return m.RunSquash(branch=branch, message=landing.message, keep=keep, limits=limits)


def _pull_branch(job: Job) -> str:
    return job.pull.branch if job.pull else job.plan.place.branch


def _publish(reader: Reader, job: Job, limits: Limits, env: dict[str, str]) -> m.RunPublish:
    landing = job.landing
    assert landing and landing.message and landing.pr and landing.pr.commit and job.head
    issue = job.plan.source.tracked if job.plan.source else None
    body = report.report(reader, job.id, landing.rest.status)
    if issue:
        body += f"\nCloses {report.link(issue)}\n"
    return m.RunPublish(
        limits=limits,
        logins={name: value for name, value in env.items() if name.startswith(("GH_", "GITHUB_"))},
        target=landing.pr.target,
        branch=_pull_branch(job),
        onto=landing.onto,
        commit=landing.pr.commit,
        work=job.head,
        since=landing.pr.since,
        ours=pull_requests.proposed_commits(reader, job.id),
        step=landing.pr.step,
        title=landing.message.strip().partition("\n")[0],
        body=body,
        news=report.result(reader, job.id),
        issue=issue,
    )


def _agent(reader: Reader, job: Job, settings: Settings, limits: Limits) -> m.RunAgent:
    plan, inputs = job.plan, brief_inputs.gather(reader, job.id, job.step)
    own = job.conversation if job.conversation and job.conversation.stage == job.stage.name else None
    return m.RunAgent(
        agent=job.agent,
        profile=settings.agents[settings.agent_named(job.agent.name)],
        limits=limits,
        rules=replace(plan.rules, deny=(*plan.rules.deny, *plan.protections)),
        stage=job.stage,
        parts=job.progress.parts if plan.workflow.plans_parts(job.stage) else None,
        reserved=[stage.name for stage in plan.workflow.stages if stage.kind == "effect"],
        goal=inputs.goal,
        brief=brief.brief(inputs),
        conversation=own.id if own else None,
        spent=own.cost_usd if own else None,
        update=brief.update(inputs, own.knows_up_to) if own else "",
        told=job.step,
    )
