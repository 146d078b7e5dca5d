"""From what a person asks for, and their settings as they are now, to a job's plan."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from urllib.parse import unquote

from ...adapters.profile import billing
from ...adapters.versions import REQUIREMENTS, ask_version, too_old
from ..core.checkpoint import JobPaths
from ..core.job import Job
from ..core.plan import Agent, Plan, Source
from ..core.state import Part
from ..core.workflow import Workflow
from ..protocol.commands import Run
from ..protocol.text import headline, middle_cut
from ..protocol.types import LOCAL, Refusal, SandboxName, require_size
from ..rules import rules
from ..rules.rules import Rules
from ..sandbox.choose import choose
from ..system.git import git, list_files
from ..system.secrets import Mask
from . import trust, workflows
from .config import Settings, locate

LONGEST_TITLE = 200  # bytes
RECENT_SUBJECTS = 8
LONGEST_CHECK = 100_000  # bytes
INSTRUCTION_SIZE = 6_000  # bytes of each instruction file that a brief may hold
LINK = re.compile(r"""(?:\]\(<?|\]: +|\bsrc=["'])([^\s)>"'#]+)""")  # in Markdown
SLASH_COMMAND = re.compile(r"\s*(/[\w:-]+)(?!\S)")
INSTRUCTION_FILES = (
    "AGENTS.md",
    "CLAUDE.md",
    ".claude/CLAUDE.md",
    "GEMINI.md",
    ".github/copilot-instructions.md",
)


def make_plan(
    settings: Settings, run: Run, env: Mapping[str, str], user: str, source: Source | None = None
) -> Plan:
    """The one way to a plan, for `run`, `adopt` and a follow-up. The job's own paths are filled in later."""
    worker, mask = settings.worker_named(run.on or LOCAL), Mask(env)
    agent = settings.choose(run.agent or _successor(settings, run, env), run.model, env, worker)
    fallback = tuple(settings.choose(name, None, env, worker) for name in run.fallback or settings.fallback)
    workflow = workflows.QUESTION if run.read_only else _workflow(settings, run)
    if workflow.splits and run.dirty:
        raise Refusal(
            "The parts of a split job start from a commit. Commit your changes, and leave out --dirty."
        )
    cast = _stage_agents(settings, workflow, agent, run, env, worker)
    if worker == LOCAL:
        _require_recent(settings, [agent, *fallback, *cast.values()], env)
    typed = [_from_top(glob, run.subfolder) for glob in run.protect]
    protect = tuple(dict.fromkeys([*settings.protect, *typed]))
    return Plan(
        goal=run.goal,
        owner=run.owner or user,
        task_class=run.task_class,
        workflow=workflows.with_requirements(workflow, protect, mask),
        agent=agent,
        fallback=fallback,
        retries=settings.limits.retries,
        rules=rules_of(settings),
        place=JobPaths(run.repo, run.base, "", "", "", "", int(settings.limits.file_mb * 1_000_000)),
        onto=run.onto,
        subfolder=run.subfolder,
        umask=run.umask,
        dirty=run.dirty,
        port=0,
        project=trust.file_of(run.repo).exists(),
        instructions={name: mask(text) for name, text in _instructions(run.repo, run.base).items()},
        variables=(),
        cast=cast,
        protect=protect,
        unattended=run.unattended or settings.unattended,
        after=run.after[0] if run.after else None,
        also_after=run.after[1:],
        adopted=run.past.id if run.past else None,
        adopted_files=run.past.wrote if run.past else (),
        name=_title(run.title) if run.title else None,
        recent_subjects=tuple(headline(mask(each), 100) for each in _recent_subjects(run.repo, run.base)),
        source=source,
        sandbox=_sandbox(settings, env, worker),
    )


def plan_follow_up(settings: Settings, landed: Job, goal: str, base: str, env: Mapping[str, str]) -> Plan:
    """As if `run` were given the landed job's choices again."""
    earlier, agent = landed.plan, landed.agents_by_role[""]
    configured = earlier.workflow.name in settings.workflows
    workflow = earlier.workflow.name if configured else "simple"
    usable = settings.installed(env) if landed.worker == LOCAL else settings.agents
    run = Run(
        goal=goal,
        repo=earlier.place.repo,
        base=base,
        onto=landed.onto,
        subfolder=earlier.subfolder,
        umask=earlier.umask,
        agent=agent.name,
        model=agent.model,
        fallback=tuple(each.name for each in earlier.fallback if each.name in usable),
        checks=() if settings.checks else _given_checks(settings, earlier, workflow),
        task_class=earlier.task_class,
        workflow=workflow,
        reviewer=_named_reviewer(settings, earlier, workflow),
        unattended=earlier.unattended,
        on=landed.worker,
    )
    # What was protected stays so. Those globs are from the top, as the configured ones are.
    settings = settings.model_copy(update={"protect": [*earlier.protect, *settings.protect]})
    plan = replace(make_plan(settings, run, env, earlier.owner), follow_up_of=landed.id)
    # A workflow that has been renamed, or came in a bundle, still has its reviews and gates.
    return plan if configured else replace(plan, workflow=earlier.workflow, cast=earlier.cast)


def plan_part(
    settings: Settings, whole: Job, part: Part, goal: str, after: tuple[int, ...], env: Mapping[str, str]
) -> Plan:
    """A part has the configured checks. Those that were typed for the whole may need every part, and run on that."""
    planned = whole.plan
    agent = Agent(part.agent) if part.agent else whole.agents_by_role[""]
    run = Run(
        goal=goal,
        title=part.title,
        repo=planned.place.repo,
        base=whole.head or planned.place.base,
        onto=whole.onto,
        subfolder=planned.subfolder,
        umask=planned.umask,
        agent=agent.name,
        model=agent.model,
        fallback=tuple(each.name for each in planned.fallback),
        task_class=planned.task_class,
        workflow="simple",
        unattended=planned.unattended,
        after=after,
        on=whole.worker,
    )
    settings = settings.model_copy(update={"protect": [*planned.protect, *settings.protect]})
    plan = replace(make_plan(settings, run, env, planned.owner), part_of=whole.id)
    if plan.workflow.splits:
        raise Refusal("A part cannot be split again. Take the `parts` stage out of your workflow `simple`.")
    return plan


def with_checks(settings: Settings, plan: Plan, checks: tuple[str, ...], env: Mapping[str, str]) -> Workflow:
    """The job's workflow, as `run --check` would have made it. Nothing else of it may have changed meanwhile."""
    name = plan.workflow.name
    if name not in settings.workflows:
        raise Refusal(f"The workflow {name} is not configured, so its checks cannot be changed.")
    run = Run(goal="", repo="", base="", onto=None, subfolder=plan.subfolder, workflow=name, checks=checks)
    workflow = workflows.with_requirements(_workflow(settings, run), plan.protect, Mask(env))
    if not workflow.has_stages_of(plan.workflow):
        raise Refusal(
            f"The workflow {name} has changed since the job was made. Put it back, and amend again."
        )
    return workflow


def rules_of(settings: Settings) -> Rules:
    return Rules(tuple(settings.rules.allow), tuple(settings.rules.ask), tuple(settings.rules.deny))


def billing_notices(
    settings: Settings, agents: list[Agent], env: Mapping[str, str], worker: str
) -> list[str]:
    """Who pays for each agent, which is known only of this machine."""
    profiles = {agent.name: settings.agents[agent.name] for agent in agents if worker == LOCAL}
    return [f"{name} bills {billing(profile, env)}." for name, profile in profiles.items() if profile.keys]


def plan_notices(settings: Settings, plan: Plan, env: Mapping[str, str], worker: str) -> list[str]:
    """What a person should know of a new job."""
    notices = billing_notices(settings, [plan.agent, *plan.fallback], env, worker)
    if settings.agents[plan.agent.name].keys:
        others = [other.name for other in plan.fallback if other.name != plan.agent.name]
        then = (
            f"{others[0]} takes over" if others else "the job waits for the reset; --fallback hands it over"
        )
        notices.append(f"At a usage limit {then}.")
    notices += billing_notices(settings, list(plan.cast.values()), env, worker)
    notices += _unexpanded_command(settings, plan) + _links_left_behind(plan, worker)
    return notices + _idle_protections(plan)


def _require_recent(settings: Settings, agents: Iterable[Agent], env: Mapping[str, str]) -> None:
    """Refuse an agent that is too old. A program with a relative path may be a job's, so it is not run here."""
    for name in dict.fromkeys(agent.name for agent in agents):
        profile = settings.agents[name]
        program = locate(profile, env)
        if profile.adapter in REQUIREMENTS and program and os.path.isabs(program):
            said = ask_version([program, *profile.command[1:]], {**env, **profile.env})
            if problem := too_old(profile.adapter, said or ""):
                raise Refusal(problem)


def _unexpanded_command(settings: Settings, plan: Plan) -> list[str]:
    command = SLASH_COMMAND.match(plan.goal)
    return [
        f"{agent.name} gets {command[1]} as plain words. Only Claude Code expands a slash command in a job."
        for agent in (plan.agent, *plan.fallback)
        if command and settings.agents[agent.name].adapter != "claude"
    ]


def _links_left_behind(plan: Plan, worker: str) -> list[str]:
    """Another machine has the repository, and not the task file's folder."""
    if worker == LOCAL or not plan.source or plan.source.tracked:
        return []
    folder, repo = os.path.dirname(plan.source.path), plan.place.repo
    tracked = list_files(repo)
    paths = {link: os.path.join(folder, unquote(link)) for link in LINK.findall(plan.goal)}
    return [
        f"The task links to {link}, which {worker} will not have. Commit it, or run the job here."
        for link, path in paths.items()
        if os.path.isfile(path) and os.path.relpath(path, repo) not in tracked
    ]


def _sandbox(settings: Settings, env: Mapping[str, str], worker: str) -> SandboxName | None:
    """Refuse a job that nothing would confine. Another machine's sandbox is tried there."""
    if not settings.sandbox.enabled:
        return "off"
    return choose(env).name if worker == LOCAL else None


def _workflow(settings: Settings, run: Run) -> Workflow:
    name = settings.workflow_named(run.workflow or ("reviewed" if run.reviewer else None))
    checks = [require_size(LONGEST_CHECK, "check", check) for check in run.checks or settings.checks]
    if run.checks and not _stages_taking_checks(settings, name):
        raise Refusal(f"No stage of the workflow {name} takes --check. Give it a check stage with no `run`.")
    # A check that was typed runs where it was typed; a configured one runs at the top.
    return settings.workflows[name].freeze(name, checks, run.subfolder if run.checks else "")


def _stages_taking_checks(settings: Settings, workflow: str) -> list[str]:
    stages = settings.workflows[workflow].stages
    return [stage.name for stage in stages if stage.kind == "check" and not stage.run]


def _given_checks(settings: Settings, plan: Plan, workflow: str) -> tuple[str, ...]:
    """The checks of an earlier plan that `--check` would give again."""
    takers = _stages_taking_checks(settings, workflow)
    same = (each for each in plan.workflow.stages if each.name in takers and each.folder == plan.subfolder)
    return next((stage.run for stage in same if stage.kind == "check"), ())


def _named_reviewer(settings: Settings, plan: Plan, workflow: str) -> str | None:
    """The agent that `--reviewer` named for an earlier plan: one that the workflow would not have chosen."""
    for stage in settings.workflows[workflow].stages:
        if (
            stage.kind == "agent"
            and stage.read_only
            and stage.on_fail
            and (agent := plan.cast.get(stage.name))
        ):
            usual = stage.agent or (plan.agent.name if stage.model else "")
            return None if agent.name.casefold() == usual.casefold() else agent.name
    return None


def _stage_agents(
    settings: Settings, workflow: Workflow, usual: Agent, run: Run, env: Mapping[str, str], worker: str
) -> dict[str, Agent]:
    """The agents of the stages that name their own."""
    reviews = [stage.name for stage in workflow.stages if stage.reviews]
    if run.reviewer and not reviews:
        raise Refusal(f"The workflow {workflow.name} has no review for --reviewer. Use --workflow reviewed.")
    if run.read_only:
        return {}
    agents: dict[str, Agent] = {}
    for stage in settings.workflows[workflow.name].stages:
        if stage.kind != "agent":
            continue
        name, model = stage.agent, stage.model
        if run.reviewer and stage.name in reviews:
            name, model = run.reviewer, None
        try:
            if name or model:
                agents[stage.name] = settings.choose(name or usual.name, model, env, worker)
        except Refusal as refusal:
            raise Refusal(f"The workflow {workflow.name}, stage `{stage.name}`: {refusal}") from None
    return agents


def _successor(settings: Settings, run: Run, env: Mapping[str, str]) -> str | None:
    """A conversation that met its limit is best continued by another agent."""
    if not run.past or not run.past.limited:
        return None
    others = [*settings.fallback, settings.agent, *settings.installed(env)]
    return next((name for name in others if name and name != run.past.agent), None)


def _from_top(glob: str, subfolder: str) -> str:
    """A `--protect` path is from where it was typed. A bare name holds at any depth."""
    if problem := rules.problem(f"Edit({glob})"):
        raise Refusal(f"--protect {glob!r} {problem}.")
    if glob.startswith(("/", "~")):
        raise Refusal(f"--protect {glob!r} is outside the worktree. Write the path from where you are.")
    if subfolder and "/" in glob.rstrip("/") and not glob.startswith("**/"):
        return f"{subfolder}/{glob}"
    return glob


def _idle_protections(plan: Plan) -> list[str]:
    """A slip of the hand, or an ignored file, which no checkpoint would show to have changed."""
    if not plan.protect:
        return []
    paths = git(plan.place.repo, "ls-files", "-z").decode(errors="replace").split("\0")
    return [
        f"The protected {glob!r} matches no tracked file. Only the barrier can guard an ignored one."
        for glob in plan.protect
        if not any(rules.covers(glob, path) for path in paths)
    ]


def _title(typed: str) -> str:
    title = " ".join(typed.split())
    if len(title.encode()) > LONGEST_TITLE:
        raise Refusal(f"The title is over {LONGEST_TITLE} bytes. Put the rest in the goal.")
    return title


def _recent_subjects(repo: str, commit: str) -> list[str]:
    options = (f"--max-count={RECENT_SUBJECTS}", "--no-merges", "--no-commit-header", "--format=%s")
    return git(repo, "rev-list", *options, commit, "--").decode(errors="replace").splitlines()


def _instructions(repo: str, commit: str) -> dict[str, str]:
    """A symlink, such as CLAUDE.md to AGENTS.md, would only repeat its target."""
    listed = git(repo, "ls-tree", commit, "--", *INSTRUCTION_FILES).decode().splitlines()
    return {
        name: middle_cut(git(repo, "cat-file", "blob", blob).decode("utf-8-sig", "replace"), INSTRUCTION_SIZE)
        for mode, _, blob, name in map(str.split, listed)
        if mode.startswith("100")
    }
