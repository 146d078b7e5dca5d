"""What is installed and working on this machine."""

import shutil
import sqlite3
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ..adapters.profile import Profile, billing
from . import config, trust
from .core.text import headline
from .core.words import Refusal
from .git import GitError, require_recent
from .service import checkout
from .service.client import Client
from .service.wakefulness import INHIBITOR

LEAST_ROOM = 50_000_000  # bytes


@dataclass(frozen=True)
class Finding:
    name: str
    state: Literal["ok", "missing", "broken"]  # what is missing can be done without
    detail: str


def examine(client: Client) -> list[Finding]:
    findings = [_git(), _store(client)]
    path = client.home.config
    try:
        settings = config.load(client.home, _repository())
        for name in filter(None, [settings.agent, *settings.fallback]):
            settings.named(name)
    except Refusal as refusal:
        return [*findings, Finding("config", "broken", str(refusal))]
    findings.append(
        Finding("config", "ok", str(path) if path.exists() else f"defaults; {path} would change them")
    )
    findings += [_agent(name, profile, client.env) for name, profile in settings.agents.items()]
    fallback = ", ".join(settings.fallback) or "none: a job waits out a usage limit"
    return [*findings, Finding("fallback", "ok", fallback), _sleep(client.env), *_project(client)]


def _repository() -> str | None:
    with suppress(Refusal):
        return checkout.top(Path.cwd())
    return None


def _project(client: Client) -> list[Finding]:
    repo = _repository()
    if repo and trust.pending(client.home, repo) is not None:
        return [Finding(trust.NAME, "broken", "New or changed. Read it, then run `outlast trust`.")]
    return []


def _sleep(env: Mapping[str, str]) -> Finding:
    if shutil.which(INHIBITOR[0], path=env.get("PATH")):
        return Finding("idle sleep", "ok", f"{INHIBITOR[0]} is asked to hold it off while jobs move")
    return Finding("idle sleep", "missing", f"Without {INHIBITOR[0]}, the machine may sleep while jobs move.")


def _git() -> Finding:
    try:
        return Finding("git", "ok", require_recent())
    except GitError as error:
        return Finding("git", "broken", str(error))


def _store(client: Client) -> Finding:
    try:
        if client.home.state.exists() and shutil.disk_usage(client.home.state).free < LEAST_ROOM:
            return Finding(
                "store", "broken", f"The disk of {client.home.state} is full or nearly so. Free some space."
            )
        with client.read():
            return Finding("store", "ok", f"{client.home.state}, SQLite {sqlite3.sqlite_version}")
    except (Refusal, sqlite3.Error) as error:
        return Finding("store", "broken", str(error))


def _agent(name: str, profile: Profile, env: Mapping[str, str]) -> Finding:
    if not (program := config.locate(profile, env)):
        mend = f" Run `{profile.install}`." if profile.install else ""
        return Finding(name, "missing", f"`{profile.command[0]}` was not found.{mend}")
    if profile.adapter not in ("claude", "codex"):  # any other might take `--version` for a task
        return Finding(name, "ok", f"{program} ({profile.adapter})")
    try:
        version = subprocess.run(
            [*profile.command, "--version"],
            env={**env, **profile.env},
            input=b"",
            capture_output=True,
            timeout=30,
            check=True,
        ).stdout.decode(errors="replace")
    except (OSError, subprocess.SubprocessError):
        return Finding(name, "broken", f"`{program} --version` fails. Run `{profile.install}`.")
    return Finding(name, "ok", f"{headline(version)}; bills {billing(profile, env)}")
