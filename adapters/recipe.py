"""How a profile fits a program to Outlast with no code: files, settings, and how its errors read."""

import glob
import json
import re
import shlex
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, cast

from pydantic import AfterValidator, BaseModel, ConfigDict, JsonValue

from .contract import Failed, Failure, FailureKind, Json, Launch
from .json_fields import merge, parse, table
from .own_settings import SettingsFormat
from .stream import failure_kind_of

PLACEHOLDER = re.compile(r"(?<!\$)\{(scratch|worktree|model|mcp|brief|brief_text|env:\w+)\}")
NOT_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")  # unless escaped; other JSON is YAML too
UNREACHABLE = re.compile(
    r"ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(NET|HOST)UNREACH|fetch failed|connection (error|refused)"
    r"|(cannot|could not|unable to) connect|network is unreachable|dns error",
    re.IGNORECASE,
)


def _compiles(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"is no regular expression: {error}") from None
    return pattern


Pattern = Annotated[str, AfterValidator(_compiles)]


class StrictModel(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class RecipeFile(StrictModel):
    content: str | dict[str, JsonValue]  # a table is written as JSON
    unless: dict[str, str] = {}  # it is not written if a file that matches one of these globs holds that text
    variable: str = ""  # is set to its path. The JSON file that it named before is merged in
    otherwise: list[str] = []  # where the agent looks for that file without the variable


class Recipe(StrictModel):
    meant_for: str = ""  # an adapter. A built-in agent that the user has put on another one goes without
    own_settings: SettingsFormat | None = None  # the program whose settings files it reads
    files: dict[str, RecipeFile] = {}  # by path, from the scratch folder
    merge: dict[str, dict[str, JsonValue]] = {}  # variables that hold JSON, and what to add to it
    failures: dict[FailureKind, Pattern] = {}  # last words that mean one, though the agent ended well
    starts_after: Pattern = ""  # where a plain command's start-up text ends
    notices: Pattern = ""  # chunks that are an ACP program's own words, not its model's
    mcp_tools: Pattern = ""  # finds a server and a tool in "NAME ID" of an ACP call
    command_result: Pattern = ""  # finds the groups `output` and `failure` in an ACP command's text

    def prepare(self, launch: Launch, brief: str = "") -> Launch:
        """Write the files, and give the launch that uses them."""
        values = {f"env:{name}": value for name, value in launch.env.items()} | {
            "scratch": str(launch.scratch),
            "worktree": str(launch.worktree),
            "model": launch.model or "",
            "mcp": shlex.join(launch.mcp_command),
            "brief": str(brief_path(launch)),
        }
        env, unwritten = dict(launch.env), list[str]()
        try:
            for name, file in self.files.items():
                path = launch.scratch / _fill(name, values)
                if _is_ruled_out(file, launch.cwd, values):
                    unwritten.append(f"{{scratch}}/{name}")
                else:
                    env |= _write(path, file, values | {"brief_text": brief}, launch.env)
        except OSError as error:
            raise Failed(Failure("crash", f"cannot prepare the agent's files: {error}")) from error
        for name, ours in self.merge.items():
            env[name] = _dump(merge(_parse_settings(env.get(name), name), _fill(ours, values)))
        program, *arguments = launch.command
        kept = [
            one
            for one in arguments
            if _has_all_values(one, values) and not any(path in one for path in unwritten)
        ]
        return replace(launch, command=[program, *_fill(kept, values)], env=env)

    def failure(self, last_words: str) -> Failure | None:
        """Return the failure that an agent's last output shows, if any."""
        for kind, pattern in self.failures.items():
            if found := re.search(pattern, last_words):
                text = " ".join(found[0].split())  # programs wrap their lines
                return provider_failure(text) if kind == "provider" else Failure(kind, text)
        return None


def brief_path(launch: Launch) -> Path:
    return launch.scratch / "brief.md"


def provider_failure(text: str) -> Failure:
    """Classify an error that has only its text to say what it is."""
    if UNREACHABLE.search(text):
        return Failure("provider", text, offline=True)
    return Failure(failure_kind_of(text) or "provider", text)


def _has_all_values(text: str, values: Mapping[str, str]) -> bool:
    return all(values.get(name) for name in PLACEHOLDER.findall(text))


def _is_ruled_out(file: RecipeFile, cwd: Path, values: Mapping[str, str]) -> bool:
    escaped = {name: glob.escape(value) for name, value in values.items()}
    return any(
        text in (cwd / path).read_text("utf-8", "replace")
        for pattern, text in file.unless.items()
        if _has_all_values(pattern, values)
        for path in glob.glob(_fill(pattern, escaped), root_dir=cwd)
    )


def _write(path: Path, file: RecipeFile, values: Mapping[str, str], env: Mapping[str, str]) -> dict[str, str]:
    """Write one file, and return the variable that names it, if any."""
    content = _fill(file.content, values)
    if not isinstance(content, str):
        places = [env[file.variable]] if env.get(file.variable) else file.otherwise
        if theirs := next((Path(place) for place in places if Path(place).exists()), None):
            content = merge(_parse_settings(theirs.read_text("utf-8-sig", "replace"), str(theirs)), content)
        content = _dump(content)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content, "utf-8", "replace")
    return {file.variable: str(path)} if file.variable else {}


def _fill(value: Any, values: Mapping[str, str]) -> Any:
    """Fill in placeholders, in one pass, so that a value is never taken for a placeholder."""
    if isinstance(value, dict):
        return {key: _fill(item, values) for key, item in table(value).items()}
    if isinstance(value, list):
        return [_fill(item, values) for item in cast(list[Any], value)]
    if isinstance(value, str):
        return PLACEHOLDER.sub(lambda found: values.get(found[1], ""), value)
    return value


def _parse_settings(text: str | None, source: str) -> Json:
    if (settings := parse(text or "{}")) is None:
        message = f"cannot add Outlast's settings to {source}. Make it a plain JSON object, with no comments"
        raise Failed(Failure("crash", message))
    return settings


def _dump(value: Json) -> str:
    return NOT_YAML.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(value, ensure_ascii=False))
