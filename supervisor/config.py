"""The user's configuration: read strictly, and explained when it is wrong."""

import difflib
import os
import re
import shutil
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from ..adapters.profile import Profile, built_in
from . import trust
from .core import rules
from .core.plan import Agent
from .core.words import Json, Refusal
from .home import Home

UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}


def _seconds(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = value.lower().replace(" ", "")
    if not re.fullmatch(r"(\d+(\.\d+)?[smhd])+|\d+(\.\d+)?", text):
        raise ValueError('should be seconds, or text such as "90s", "10m" or "1h30m"')
    return sum(float(number) * UNITS[unit] for number, unit in re.findall(r"([\d.]+)([smhd]?)", text))


Duration = Annotated[float, BeforeValidator(_seconds), Field(gt=0, allow_inf_nan=False)]


def _pattern(text: str) -> str:
    if problem := rules.problem(text):
        raise ValueError(problem)
    return text


Patterns = list[Annotated[str, AfterValidator(_pattern)]]


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", strict=True)


class LimitSettings(Table):
    stall: Duration = 600
    tool: Duration = 3600
    retries: int = Field(2, ge=0)
    file_mb: float = Field(20, gt=0, le=500)


class RuleSettings(Table):
    allow: Patterns = []
    ask: Patterns = []
    deny: Patterns = []


class Settings(Table):
    agent: str | None = None
    fallback: list[str] = []
    max_parallel: int = Field(4, ge=1)
    copied: list[str] = Field([], alias="copy")
    setup: str | None = None
    teardown: str | None = None
    checks: list[str] = []
    land: Literal["local"] = "local"
    rules: RuleSettings = RuleSettings()
    limits: LimitSettings = LimitSettings.model_validate({})
    agents: dict[str, Profile] = {}

    def named(self, name: str) -> str:
        """An agent's name as configured, from one that may differ in letter case."""
        same = [known for known in self.agents if known.casefold() == name.casefold()]
        if name in same or len(same) == 1:
            return name if name in same else same[0]
        raise Refusal(
            f"There is no agent {name!r}. Choose from {', '.join(self.agents)}, "
            "or add one under [agents.NAME] in config.toml."
        )

    def installed(self, env: Mapping[str, str]) -> list[str]:
        return [name for name, profile in self.agents.items() if locate(profile, env)]

    def choose(self, name: str | None, model: str | None, env: Mapping[str, str]) -> Agent:
        """An agent that is installed. With no name: the configured one, else the first."""
        name = name or self.agent or next(iter(self.installed(env)), None)
        if name is None:
            raise Refusal(
                f"No agent is installed (looked for {', '.join(self.agents)}). "
                "`outlast doctor` says how to get one; `outlast demo` needs none."
            )
        name = self.named(name)
        profile = self.agents[name]
        if not locate(profile, env):
            mend = (
                f"Run `{profile.install}`"
                if profile.install
                else f"Install it, or mend agents.{name}.command"
            )
            raise Refusal(f"The agent {name} is not installed: `{profile.command[0]}` was not found. {mend}.")
        return Agent(name, model or profile.model, tuple(profile.loads))


def locate(profile: Profile, env: Mapping[str, str]) -> str | None:
    return shutil.which(profile.command[0], path=profile.env.get("PATH", env.get("PATH")))


def load(home: Home, repo: str | None = None, *, project: bool = False) -> Settings:
    """Built-in agents, under the user's file, under its table for this repository, under the trusted file."""
    path = home.config
    table = _parse(path, trust.read(path))
    repos: Any = table.pop("repos", {})
    if not _is_table(repos) or not all(map(_is_table, repos.values())):
        raise Refusal(f'{path}: `repos` holds one table for each repository. Write [repos."/path/to/it"].')
    chosen = table = _merge({"agents": built_in()}, table)
    _validate(path, "", table)
    for folder, private in repos.items():
        merged = _for_one_repository(path, f'repos."{folder}".', table, private)
        if repo and os.path.realpath(os.path.expanduser(folder)) == repo:
            chosen = merged
    if repo and (project or Path(repo, trust.NAME).exists()):
        file = Path(repo, trust.NAME)
        chosen = _for_one_repository(file, "", chosen, _parse(file, trust.read(trust.copy_of(home, repo))))
    return Settings.model_validate(chosen)


def check_project(home: Home, repo: str, text: str) -> None:
    """Refuse a .outlast.toml that would not load."""
    path = Path(repo, trust.NAME)
    _for_one_repository(path, "", load(home).model_dump(by_alias=True), _parse(path, text))


def _for_one_repository(path: Path, prefix: str, under: Json, table: Json) -> Json:
    if shared := table.keys() & {"max_parallel", "repos"}:
        raise Refusal(
            f"{path}: `{prefix}{min(shared)}` is not one repository's. Move it to the top of config.toml."
        )
    merged = _merge(under, table)
    own, inherited = _validate(path, prefix, merged).rules, under.get("rules", {})
    # Lists replace each other, but for these: a repository must not drop what the user forbids.
    joined = {verdict: [*inherited.get(verdict, []), *getattr(own, verdict)] for verdict in ("ask", "deny")}
    return _merge(merged, {"rules": {verdict: list(dict.fromkeys(both)) for verdict, both in joined.items()}})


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
    where = [str(part) for part in error["loc"]]
    key = prefix + ".".join(where)
    if error["type"] == "extra_forbidden":
        valid = (
            {"limits": LimitSettings, "rules": RuleSettings, "agents": Profile}.get(where[0])
            if len(where) > 1
            else None
        )
        names = (
            list(valid.model_fields)
            if valid
            else [*(field.alias or name for name, field in Settings.model_fields.items()), "repos"]
        )
        nearest = difflib.get_close_matches(where[-1].lower(), names, n=1, cutoff=0)[0]
        raise Refusal(f"{path}: unknown key `{key}`. The nearest valid one is `{nearest}`.")
    if error["type"] == "missing":
        raise Refusal(f"{path}: `{key}` is missing. Add it.")
    wanted = re.sub(r"^(Value error, |Input |List )", "", error["msg"])
    raise Refusal(f"{path}: `{key}` {wanted}.")
