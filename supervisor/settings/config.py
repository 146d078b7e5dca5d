"""Loads the user's configuration strictly, and explains what is wrong with it."""

# ruff: noqa: RUF012 (pydantic copies defaults)

import difflib
import os
import re
import shutil
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, ValidationError, model_validator
from pydantic_core import ErrorDetails

from ...adapters.profile import Profile, built_in
from ..core.plan import Agent
from ..protocol.types import LOCAL, Json, Refusal
from ..rules import rules
from ..system import checkouts
from ..system.home import Home
from . import trust, workflows
from .toml_types import AnyCase, Duration, Table
from .workers import KubernetesSettings, WorkerSettings
from .workflows import WorkflowTable


def _check_pattern(text: str) -> str:
    if problem := rules.problem(text):
        raise ValueError(problem)
    return text


Patterns = list[Annotated[str, AfterValidator(_check_pattern)]]


def _check_glob(text: str) -> str:
    _check_pattern(f"Edit({text})")
    return text


class LimitSettings(Table):
    stall: Duration = 600
    tool: Duration = 3600
    hold: Duration = 600
    time: Duration | None = None
    cost_usd: float | None = Field(None, gt=0, allow_inf_nan=False)
    daily_usd: float | None = Field(None, gt=0, allow_inf_nan=False)
    retries: int = Field(2, ge=0)
    file_mb: float = Field(20, gt=0, le=500)


class RuleSettings(Table):
    allow: Patterns = []
    ask: Patterns = []
    deny: Patterns = []


def _check_writable(path: str) -> str:
    if not path.startswith(("/", "~/", "${")) and path != "~":
        raise ValueError(f"has {path!r}, which is no full path. Begin it with / or ~/")
    return path


class SandboxSettings(Table):
    mode: Annotated[Literal["auto", "off"], AnyCase] = "auto"
    write: list[Annotated[str, AfterValidator(_check_writable)]] = []

    @property
    def enabled(self) -> bool:
        return self.mode != "off"


class TrackerSettings(Table):
    match: list[str] = Field(min_length=1)
    command: list[str] = Field(min_length=1)


def _check_label(label: str) -> str:
    if not label.strip() or "," in label:  # GitHub would read a comma as a list
        raise ValueError("should be the name of one label, with no comma")
    return label.strip()


class QueueSettings(Table):
    label: Annotated[str, AfterValidator(_check_label)] | None = None
    command: list[str] | None = Field(None, min_length=1)
    every: Duration = 120
    most: int = Field(3, ge=1)

    @model_validator(mode="after")
    def _has_one_source(self) -> "QueueSettings":
        if (self.label is None) == (self.command is None):
            raise ValueError("needs either `label` or `command`")
        return self


def _check_worker_names(workers: dict[str, WorkerSettings]) -> dict[str, WorkerSettings]:
    if any(name.casefold() in (LOCAL, "") for name in workers):
        raise ValueError(f'cannot have one named "{LOCAL}", which is this machine, or ""')
    return workers


class Settings(Table):
    agent: str | None = None
    fallback: list[str] = []
    max_parallel: int = Field(4, ge=1)
    copied: list[str] = Field([], alias="copy")
    setup: str | None = None
    teardown: str | None = None
    checks: list[str] = []
    land: Annotated[Literal["local", "pr"], AnyCase] = "local"
    workflow: str = "simple"
    protect: list[Annotated[str, AfterValidator(_check_glob)]] = []
    unattended: bool = False
    notify: str | None = None
    rules: RuleSettings = RuleSettings()
    sandbox: SandboxSettings = SandboxSettings()
    limits: LimitSettings = LimitSettings.model_validate({})
    agents: dict[str, Profile] = {}
    workflows: dict[str, WorkflowTable] = {}
    workers: Annotated[dict[str, WorkerSettings], AfterValidator(_check_worker_names)] = {}
    trackers: dict[str, TrackerSettings] = {}
    queues: dict[str, QueueSettings] = {}

    @property
    def workflow_names(self) -> list[str]:
        return list(self.workflows)

    def workflow_named(self, name: str | None) -> str:
        return _one_of(self.workflow_names, name or self.workflow, "workflow", "[[workflows.NAME.stages]]")

    def agent_named(self, name: str) -> str:
        return _one_of(list(self.agents), name, "agent", "[agents.NAME]")

    def worker_named(self, name: str) -> str:
        return _one_of([LOCAL, *self.workers], name, "worker", "[workers.NAME]")

    def installed(self, env: Mapping[str, str]) -> list[str]:
        return [name for name, profile in self.agents.items() if locate(profile, env)]

    def choose(self, name: str | None, model: str | None, env: Mapping[str, str], on: str = LOCAL) -> Agent:
        """Choose the named agent, else the configured one, else the first. To work here, it must be installed."""
        name = name or self.agent or next(iter(self.installed(env)), None)
        if name is None and on != LOCAL:
            raise Refusal(f"Name an agent that {on} has, with --agent.")
        if name is None:
            raise Refusal(
                f"No agent is installed (looked for {', '.join(self.agents)}). "
                "`outlast doctor` says how to get one; `outlast demo` needs none."
            )
        name = self.agent_named(name)
        profile = self.agents[name]
        if on == LOCAL and not locate(profile, env):
            fix = (
                f"Run `{profile.install}`"
                if profile.install
                else f"Install it, or mend agents.{name}.command"
            )
            raise Refusal(f"The agent {name} is not installed: `{profile.command[0]}` was not found. {fix}.")
        return Agent(name, model or profile.model, tuple(profile.loads))


def _one_of(names: list[str], name: str, what: str, table: str) -> str:
    """Return a name as it is configured, given one that may differ in letter case."""
    if name in names:
        return name
    same = [known for known in names if known.casefold() == name.casefold()]
    if len(same) == 1:
        return same[0]
    raise Refusal(
        f"There is no {what} {name!r}. Choose from {', '.join(names)}, or add one under {table} in config.toml."
    )


def locate(profile: Profile, env: Mapping[str, str]) -> str | None:
    """Return the path of an agent's program, if it is installed."""
    return shutil.which(profile.command[0], path=profile.env.get("PATH", env.get("PATH")))


def load(home: Home, repo: str | None = None, *, project: bool = False) -> Settings:
    """Load the settings.

    Each layer overrides the last: the built-in agents and workflows, the user's file, its table for this
    repository, and the repository's trusted file.
    """
    path = home.config
    table = _parse(path, trust.read(path))
    repos: Any = table.pop("repos", {})
    if not _is_table(repos) or not all(map(_is_table, repos.values())):
        raise Refusal(f'{path}: `repos` holds one table for each repository. Write [repos."/path/to/it"].')
    chosen = table = _merge({"agents": built_in(), "workflows": workflows.built_in()}, table)
    _validate(path, "", table)
    by_folder: dict[str, Json] = {}
    for folder, private in repos.items():
        merged = _merge_repository_table(path, f'repos."{folder}".', table, private)
        by_folder[os.path.realpath(os.path.expanduser(folder))] = merged
    if repo:
        chosen = by_folder.get(repo) or by_folder.get(checkouts.main_folder(repo)) or table
    if repo and (project or trust.file_of(repo).exists()):
        file = trust.file_of(repo)
        chosen = _merge_repository_table(file, "", chosen, _parse(file, trust.accepted(home, repo)))
    return Settings.model_validate(chosen)


def check_project(home: Home, repo: str, text: str) -> None:
    """Refuse a .outlast.toml that would not load."""
    path = Path(repo, trust.NAME)
    _merge_repository_table(path, "", load(home).model_dump(by_alias=True), _parse(path, text))


def _merge_repository_table(path: Path, prefix: str, under: Json, table: Json) -> Json:
    limits = [f"limits.{key}" for key in table["limits"]] if _is_table(table.get("limits")) else []
    if shared := {*table, *limits} & {"max_parallel", "repos", "limits.daily_usd"}:
        raise Refusal(
            f"{path}: `{prefix}{min(shared)}` is not one repository's. Move it to the top of config.toml."
        )
    merged = _merge(under, table)
    own, inherited = _validate(path, prefix, merged).rules, under.get("rules", {})
    # Lists replace each other, but for these: a repository must not drop what the user forbids.
    joined = {verdict: [*inherited.get(verdict, []), *getattr(own, verdict)] for verdict in ("ask", "deny")}
    protect = list(dict.fromkeys([*under.get("protect", []), *merged.get("protect", [])]))
    rules = {verdict: list(dict.fromkeys(both)) for verdict, both in joined.items()}
    return _merge(merged, {"rules": rules, "protect": protect})


def _parse(path: Path, text: str | None) -> Json:
    try:
        return tomllib.loads(text or "")
    except tomllib.TOMLDecodeError as error:
        raise Refusal(f"{path} is not valid TOML: {error}. Mend that line.") from None


def _is_table(value: object) -> bool:
    return isinstance(value, dict)


def _merge(under: Json, over: Json) -> Json:
    both = [key for key in over if _is_table(over[key]) and _is_table(under.get(key))]
    return under | over | {key: _merge(under[key], over[key]) for key in both}


def _validate(path: Path, prefix: str, table: Json) -> Settings:
    try:
        return Settings.model_validate(table)
    except ValidationError as invalid:
        # A misspelt key explains the missing one beside it.
        error = min(invalid.errors(), key=lambda error: error["type"] != "extra_forbidden")
    raise Refusal(f"{path}: {_explain(prefix, table, error)}")


def _explain(prefix: str, table: Json, error: ErrorDetails) -> str:
    """Say what is wrong with a key, in the terms of the file."""
    where = [str(part) for part in error["loc"]]
    key = f"`{prefix}{'.'.join(where)}`"
    tables = {
        "limits": LimitSettings,
        "rules": RuleSettings,
        "sandbox": SandboxSettings,
        "agents": Profile,
        "workflows": WorkflowTable,
        "workers": WorkerSettings,
        "trackers": TrackerSettings,
        "queues": QueueSettings,
    }
    valid = tables.get(where[0]) if len(where) > 1 else None
    if where[0] == "workers" and len(where) > 3 and where[2] == "kubernetes":
        valid = KubernetesSettings
    if where[0] == "workflows" and len(where) > 3:  # NAME, "stages", its place, its kind, and then the key
        stage = table["workflows"][where[1]]["stages"][int(where[3])]
        named = f"`{stage['name']}`" if _is_table(stage) and "name" in stage else int(where[3]) + 1
        key = f"stage {named} of the workflow {where[1]}"
        if len(where) > 5:
            key = f"`{where[5]}` in {key}"
        valid = workflows.KINDS.get(where[4]) if len(where) > 4 else None
    if where[0] == "workflows" and error["type"] in ("model_type", "dict_type"):
        return f"{key} is not a table of stages. Begin each stage with [[workflows.NAME.stages]]."
    if error["type"].startswith("union_tag"):
        return f"{key} needs a `kind`, one of {', '.join(workflows.KINDS)}."
    if error["type"] == "extra_forbidden":
        names = (
            list(valid.model_fields)
            if valid
            else [*(field.alias or name for name, field in Settings.model_fields.items()), "repos"]
        )
        nearest = difflib.get_close_matches(where[-1].lower(), names, n=1, cutoff=0)[0]
        others = f" That kind takes {', '.join(names)}." if valid in workflows.KINDS.values() else ""
        return f"unknown key {key}. The nearest valid one is `{nearest}`.{others}"
    if error["type"] == "missing":
        return f"{key} is missing. Add it."
    wanted = re.sub(r"^(Value error, |Input |List |String )", "", error["msg"])
    return f"{key} {wanted}."
