"""Proposes the settings that a repository plainly calls for, without writing a file or running its code."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from ...adapters.contract import AgentRule
from ...adapters.own_settings import read_rules
from ..core.lockfiles import MANAGERS, Manager
from ..rules.rules import problem, split
from ..system.git import git, list_files

ENV_FILE = re.compile(r"\.env(?:\.[\w.-]+)?")
SOURCE_SUFFIXES = (".py", ".js", ".ts", ".go", ".rs", ".rb", ".php")
MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
PYTEST_FILES = ("pyproject.toml", "pytest.ini", "setup.cfg", "tox.ini", "Pipfile")
PYTHON_TESTS = (":(glob)**/test_*.py", ":(glob)**/*_test.py")
NO_CHECKS = """\
# No tests were found. Name the commands that must pass before a job is completed:
# checks = ["make test"]
"""


@dataclass(frozen=True)
class Proposal:
    setup: str | None
    copy: list[str]
    checks: list[str]
    rules: dict[str, list[str]]  # by verdict; none is empty

    def __bool__(self) -> bool:
        return bool(self.setup or self.copy or self.checks or self.rules)

    def toml(self) -> str:
        parts = [
            ("Runs in each new worktree.", "setup", self.setup),
            ("Ignored files that a new worktree needs.", "copy", self.copy),
            ("A job is completed only when these pass.", "checks", self.checks),
        ]
        blocks = [f"# {why}\n{key} = {_toml(value)}\n" for why, key, value in parts if value]
        if not self.checks:
            blocks.append(NO_CHECKS)
        if self.rules:
            lists = "".join(f"{verdict} = {_toml(patterns)}\n" for verdict, patterns in self.rules.items())
            blocks.append(
                f"# From the agents' own settings. Here they hold for every agent.\n[rules]\n{lists}"
            )
        return "\n".join(["# Outlast's settings for this repository.\n", *blocks])


def propose(repo: Path, env: Mapping[str, str]) -> Proposal:
    managers = _managers(repo)
    setup = " && ".join(manager.install for manager in managers.values())
    found = [*read_rules("claude", [repo], env), *read_rules("codex", [repo], env)]
    return Proposal(setup or None, _needed_files(repo), _checks(repo, managers), _safe_rules(found))


def _managers(repo: Path) -> dict[str, Manager]:
    """Return the package managers, by language. An untracked lockfile does not count: a worktree would lack it."""
    tracked = list_files(repo, "--", *MANAGERS)
    managers: dict[str, Manager] = {}
    for name, manager in MANAGERS.items():
        if name == "yarn.lock" and "\n__metadata:" in _read_text(repo / name):  # Yarn 2 renamed the flag
            manager = manager._replace(install="yarn install --immutable")
        if name in tracked:
            managers.setdefault(manager.language, manager)
    return managers


def _needed_files(repo: Path) -> list[str]:
    """Return patterns for ignored .env files and generated source, but none in an ignored folder."""
    ignored = list_files(repo, "--others", "--ignored", "--exclude-standard", "--directory")
    env_files = [path for path in ignored if ENV_FILE.fullmatch(os.path.basename(path))]
    paths = sorted({*env_files, *_generated_source(repo, ignored)})
    return ["/" + re.sub(r"[\\*?\[]", r"\\\g<0>", path) for path in paths if path.isprintable()]


def _generated_source(repo: Path, ignored: list[str]) -> list[str]:
    """Return the ignored source files that lie among tracked ones of their language, such as `_version.py`.

    One that is named after a tracked file is that file's build, and a copy of it would be stale.
    """
    sources = [path for path in ignored if path.endswith(SOURCE_SUFFIXES)]
    if not sources:
        return []

    def folder_and_suffix(path: str) -> tuple[str, str]:
        return os.path.dirname(path), os.path.splitext(path)[1]

    def folder_and_stem(path: str) -> tuple[str, str]:
        return os.path.dirname(path), os.path.basename(path).partition(".")[0]

    tracked = list_files(repo)
    suffixes, stems = set(map(folder_and_suffix, tracked)), set(map(folder_and_stem, tracked))
    return [
        path for path in sources if folder_and_suffix(path) in suffixes and folder_and_stem(path) not in stems
    ]


def _checks(repo: Path, managers: dict[str, Manager]) -> list[str]:
    """Return the commands that test the project. A Makefile's `test` is the project's own choice, and stands alone."""
    texts = (_read_text(repo / name) for name in MAKEFILES)
    makefile = next((text for text in texts if text), "")
    if re.search(r"^test\s*:(?!:?=)", makefile, re.MULTILINE):
        return ["make test"]
    run = {language: manager.run for language, manager in managers.items()}
    script = _table(_table(_read_json(repo / "package.json")).get("scripts")).get("test")
    names_pytest = any("pytest" in _read_text(repo / name) for name in PYTEST_FILES)
    configured = names_pytest or (repo / "pytest.ini").exists()
    # With no settings to say where the code is, `-m` lets the tests import it from the top folder.
    pytest = "pytest -q" if configured else "python3 -m pytest -q"
    checks = {
        f"{run.get('javascript', 'npm')} test": script and "no test specified" not in str(script),
        f"{run.get('python', '')} {pytest}".lstrip(): configured
        or git(repo, "ls-files", "--", *PYTHON_TESTS),
        "cargo test": (repo / "Cargo.toml").exists(),
        "go test ./...": (repo / "go.mod").exists(),
    }
    return [check for check, called_for in checks.items() if called_for]


def _safe_rules(found: list[AgentRule]) -> dict[str, list[str]]:
    """Group the rules by verdict, and drop any allow that could override an ask.

    For both agents an ask beats an allow, and for us it is the other way round.
    """
    asked = [rule.pattern for rule in found if rule.action == "ask" and rule.pattern]
    incomplete = any(rule.action == "unreadable" for rule in found)
    rules: dict[str, list[str]] = {}
    for verdict, pattern in dict.fromkeys((rule.action, rule.pattern) for rule in found):
        if problem(pattern) or not pattern.isprintable():
            continue
        if verdict != "allow" or not (incomplete or _loosens(pattern, asked)):
            rules.setdefault(verdict, []).append(pattern)
    return {verdict: rules[verdict] for verdict in ("allow", "ask", "deny") if verdict in rules}


def _loosens(allowed: str, asked: list[str]) -> bool:
    """Return whether an allow pattern is a blanket one, or could match what one of the ask patterns does."""

    def stem(pattern: str) -> str:
        """Return what all a pattern's matches begin with. A path has too many spellings to tell."""
        kind, text = split(pattern)
        if kind in ("Read", "Edit"):
            return ""
        program, space, rest = re.split(r"[*?\[]", text.removesuffix(" *"))[0].partition(" ")
        # The program's folder and git's own options may be left out of a match.
        return (
            "git" if rest.startswith("-") and program == "git" else os.path.basename(program) + space + rest
        )

    kind, text = split(allowed)
    blanket = not re.search(r"\w", text.removeprefix("mcp__"))
    stems = [sorted([stem(allowed), stem(other)]) for other in asked if split(other)[0] == kind]
    return blanket or any(longer.startswith(shorter) for shorter, longer in stems)


def _read_text(path: Path) -> str:
    with suppress(OSError):
        return path.read_text("utf-8-sig", errors="replace") if path.is_file() else ""
    return ""


def _read_json(path: Path) -> object:
    with suppress(ValueError, RecursionError):
        return json.loads(_read_text(path))
    return None


def _table(value: object) -> dict[str, Any]:
    return cast(dict[str, Any], value) if isinstance(value, dict) else {}


def _toml(value: str | list[str]) -> str:
    """JSON's strings and lists are TOML's too, for printable text."""
    line = json.dumps(value, ensure_ascii=False)
    return line if len(line) <= 90 else json.dumps(value, ensure_ascii=False, indent=4)
