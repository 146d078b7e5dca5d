"""The user's configuration: read strictly, and explained when it is wrong."""

import difflib
import re
import shutil
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from ..adapters.profile import Profile, built_in
from .core.plan import Agent
from .core.words import Json, Refusal

UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}


def _seconds(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = value.lower().replace(" ", "")
    if not re.fullmatch(r"(\d+(\.\d+)?[smhd])+|\d+(\.\d+)?", text):
        raise ValueError('should be seconds, or text such as "90s", "10m" or "1h30m"')
    return sum(float(number) * UNITS[unit] for number, unit in re.findall(r"([\d.]+)([smhd]?)", text))


Duration = Annotated[float, BeforeValidator(_seconds), Field(gt=0, allow_inf_nan=False)]


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", strict=True)


class LimitSettings(Table):
    stall: Duration = 600
    tool: Duration = 3600
    retries: int = Field(2, ge=0)
    file_mb: float = Field(20, gt=0, le=500)


class Settings(Table):
    agent: str | None = None
    fallback: list[str] = []
    max_parallel: int = Field(4, ge=1)
    checks: list[str] = []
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

    def choose(self, name: str | None, model: str | None, env: Mapping[str, str]) -> Agent:
        """An agent that is installed. With no name: the configured one, else the first."""
        name = name or self.agent or next((n for n in self.agents if locate(self.agents[n], env)), None)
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


def load(path: Path, repo: str | None = None) -> Settings:
    """The built-in agents, under the file, under its table for this repository."""
    table = _read(path)
    repos: Any = table.pop("repos", {})
    if not _is_table(repos) or not all(map(_is_table, repos.values())):
        raise Refusal(f'{path}: `repos` holds one table for each repository. Write [repos."/path/to/it"].')
    table = _merge({"agents": built_in()}, table)
    settings = _validate(path, "", table)
    for folder, private in repos.items():
        if "max_parallel" in private:
            raise Refusal(f"{path}: `max_parallel` counts all repositories' jobs. Move it above [repos].")
        theirs = _validate(path, f'repos."{folder}".', _merge(table, private))
        if repo and Path(folder).expanduser().resolve() == Path(repo):
            settings = theirs
    return settings


def _read(path: Path) -> Json:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return {}
    except UnicodeDecodeError:
        raise Refusal(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise Refusal(f"{path} is not valid TOML: {error}. Mend that line.") from None
    except OSError as error:
        raise Refusal(f"Cannot read {path}: {error.strerror}. Mend its permissions, or remove it.") from None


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
        valid = {"limits": LimitSettings, "agents": Profile}.get(where[0]) if len(where) > 1 else None
        names = list(valid.model_fields) if valid else [*Settings.model_fields, "repos"]
        nearest = difflib.get_close_matches(where[-1].lower(), names, n=1, cutoff=0)[0]
        raise Refusal(f"{path}: unknown key `{key}`. The nearest valid one is `{nearest}`.")
    if error["type"] == "missing":
        raise Refusal(f"{path}: `{key}` is missing. Add it.")
    wanted = re.sub(r"^(Value error, |Input |List )", "", error["msg"])
    raise Refusal(f"{path}: `{key}` {wanted}.")
