"""The environment in which a job's programs run."""

import os
import re
import shlex
import socket
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from ..core.checkpoint import JobPaths
from ..system import python
from ..system.git import LOCATION_VARIABLES
from ..workspace.checkout_paths import CheckoutPaths
from ..workspace.pushes import blocked_push_env
from .job_python import JobPython, is_virtualenv

# Nobody is there to page, edit or type a password, so whatever wants that ends at once.
UNATTENDED = {
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "EDITOR": "false",
    "VISUAL": "false",
    "GIT_EDITOR": "true",  # a prepared message is accepted; an empty one aborts
    "GIT_SEQUENCE_EDITOR": "false",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "false",
    "SSH_ASKPASS_REQUIRE": "never",
}
INHERITED_IN_ERROR = (
    *LOCATION_VARIABLES,
    *("OLDPWD", "OUTLAST_SOCKET", "OUTLAST_WORKER", "OUTLAST_BRIEF", "GPG_TTY"),
    *(
        "DIRENV_DIR",
        "DIRENV_FILE",
        "DIRENV_DIFF",
        "DIRENV_WATCHES",
    ),  # with which direnv would undo all our changes
)
# These name the user's own places, even where the checkout is the home folder.
NEVER_REPOINTED = re.compile(r"HOME|SHELL|TMPDIR|CODEX_HOME|CLAUDE_CONFIG_DIR|(XDG|OUTLAST|GIT_CONFIG)_.*")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def job_environment(job: int, paths: JobPaths, port: int) -> dict[str, str]:
    """The worker's own environment, which is the job's, with this installation's `outlast` first on the PATH."""
    program = Path(paths.folder, "bin", "outlast")
    _write_launcher(program, python.command("ui.cli"))
    inherited = {name: value for name, value in os.environ.items() if name not in INHERITED_IN_ERROR}
    path = os.pathsep.join([str(program.parent), os.environ.get("PATH", os.defpath)])
    return (
        inherited
        | UNATTENDED
        | blocked_push_env(paths)
        | {"PATH": path, "PWD": paths.worktree, "OUTLAST_JOB": str(job), "OUTLAST_PORT": str(port)}
    )


class Repointer:
    """Points an environment at a worktree, wherever it leads into the checkout or to the user's Python."""

    def __init__(self, paths: JobPaths) -> None:
        self._paths = paths
        self._checkout = CheckoutPaths(paths.repo, paths.worktree, paths.folder)

    def apply(self, env: Mapping[str, str], *, users_programs: bool = False) -> dict[str, str]:
        """Call this for each program: what the set-up or the agent has made in the worktree counts.

        With `users_programs`, the user's own PATH comes before any folder that the job can write.
        """
        ours = {
            name: value if NEVER_REPOINTED.fullmatch(name) else self._checkout.repoint_all(value)
            for name, value in env.items()
        }
        first = filter(os.path.isabs, os.get_exec_path(env)) if users_programs else ()
        ours["PATH"] = os.pathsep.join(dict.fromkeys([*first, *self._search_path(env)]))
        imports = ours["PYTHONPATH"].split(os.pathsep) if ours.get("PYTHONPATH") else []
        ours["PYTHONPATH"] = os.pathsep.join([str(self._python.startup_folder), *imports])
        if self._python.is_project:
            ours |= self._python.user_site_variables(env.get("PYTHONUSERBASE", ""))
        if (theirs := env.get("VIRTUAL_ENV")) and self._is_users_virtualenv(Path(theirs)):
            own = self._checkout.counterpart(theirs)
            ours["VIRTUAL_ENV"] = str(
                own if own and is_virtualenv(own) else self._python.layer_over(Path(theirs))
            )
        if os.path.isabs(target := env.get("UV_PROJECT_ENVIRONMENT", "")):  # `uv sync` would empty it
            own = self._checkout.counterpart(target) or Path(self._paths.worktree, ".venv")
            ours["UV_PROJECT_ENVIRONMENT"] = str(own)
        return ours

    def command(self, shell_text: str) -> str:
        """Point a check at the worktree, where it names the checkout, as `--check "pytest $PWD/tests"` does."""
        return self._checkout.repoint_command(shell_text)

    def arguments(self, words: Sequence[str]) -> list[str]:
        return [self._checkout.repoint_all(word) for word in words]

    def _search_path(self, env: Mapping[str, str]) -> list[str]:
        """The job's version of a folder goes before the user's, even if the job has yet to make it."""
        theirs = os.get_exec_path(env)
        if pyenv_virtualenv := env.get("PYENV_VIRTUAL_ENV"):  # which pyenv activates without putting it there
            theirs.insert(0, f"{pyenv_virtualenv}/bin")
        folders = [str(self._launchers_folder), str(self._python.user_base / "bin")]
        for folder in theirs:
            if own := self._checkout.counterpart(folder):
                folders.append(str(own))
            if Path(folder).name == "bin" and self._is_users_virtualenv(Path(folder).parent):
                folders.append(str(self._python.layer_over(Path(folder).parent) / "bin"))
            elif self._python.is_project and (launchers := self._python.launchers_for(folder)):
                folders.append(str(launchers))
            folders.append(self._checkout.repoint(folder))
        return folders

    def _is_users_virtualenv(self, folder: Path) -> bool:
        return (
            folder.is_absolute() and is_virtualenv(folder) and not folder.is_relative_to(self._paths.worktree)
        )

    @cached_property
    def _python(self) -> JobPython:
        return JobPython(self._paths)

    @cached_property
    def _launchers_folder(self) -> Path:
        """The folder with a launcher for each program on the PATH that is a link to the checkout's code."""
        folder = Path(self._paths.folder, "bin")
        for name, program in self._checkout.linked_programs(os.get_exec_path()).items():
            if name != "outlast":
                _write_launcher(folder / name, [str(program)])
        return folder


def _write_launcher(program: Path, command: list[str]) -> None:
    program.parent.mkdir(parents=True, exist_ok=True)
    program.write_bytes(os.fsencode(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n'))
    program.chmod(0o700)
