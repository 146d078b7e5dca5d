"""Works out where one job's programs may write, and wraps their commands."""

import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ...adapters.write_policy import WritePolicy
from ..core.checkpoint import JobPaths
from ..protocol.types import SandboxName
from ..system.git import GitError, common_folder
from ..system.home import Home
from . import package_managers, places
from .bubblewrap import Bubblewrap
from .choose import choose
from .contract import Sandbox
from .refused_writes import is_file


@dataclass(frozen=True, kw_only=True)
class Access:
    """How one program differs from the job's others."""

    outside: bool = False  # no sandbox at all
    users_programs: bool = False  # nothing that the job can write hides a program on the user's PATH
    own_sandbox: bool = False  # an agent that confines its commands itself
    reaches_sockets: bool = False  # that sandbox of its own leaves Unix sockets open
    read_only: bool = False  # it cannot write the worktree or its git folder
    paths: tuple[Path, ...] = ()  # more that it can write, in the job's own folder
    agent_state: Sequence[str] = ()  # as in an agent's profile
    agent_settings: Sequence[str] = ()


ORDINARY = Access()
OUTSIDE = Access(outside=True)  # for a landing's commit, whose hooks need the job's tools
APPROVED = Access(outside=True, users_programs=True)  # for an effect, or a call that a person has approved


class JobSandbox:
    def __init__(self, home: Home, paths: JobPaths, *, enabled: bool, write: Iterable[str]) -> None:
        self.enabled = enabled
        self.allowed: list[str] = []  # by a person, for the programs that start from now on
        self._home = home
        self._paths = paths
        self._configured = list(write)

    @property
    def name(self) -> SandboxName:
        """Raises NoSandbox."""
        return self._sandbox.name if self.enabled else "off"

    def allow(self, path: str) -> None:
        """Make a path writable for the programs that start from now on."""
        if path not in self.allowed:
            self.allowed.append(path)

    def wrap(
        self, command: Sequence[str], env: Mapping[str, str], access: Access = ORDINARY
    ) -> tuple[list[str], dict[str, str]]:
        """Return the command line and the environment that run a command in the sandbox. Raises NoSandbox."""
        if access.outside or not self.enabled:
            return list(command), dict(env)
        env = package_managers.environment(env, Path(self._paths.worktree), self._own_temp)
        # The user's tmux server would run the job's commands outside, so the job starts one of its own.
        env = {name: value for name, value in env.items() if name not in ("TMUX", "TMUX_PANE")}
        env["TMUX_TMPDIR"] = str(self._own_temp)
        sandbox, policy = self._sandbox, self.policy(env, access)
        if access.own_sandbox:
            if access.reaches_sockets and isinstance(sandbox, Bubblewrap):
                command = sandbox.mask_sockets(command, policy)
            return list(command), env
        if sandbox.name == "bwrap":
            _make_missing_settings(env, access)
        temp = places.temp_folders(env)[0]
        if not policy.allows(temp) or (not sandbox.has_holes and temp in policy.folders_above_holes()):
            env["TMPDIR"] = str(self._own_temp)
        return sandbox.wrap(command, policy), env

    def policy(self, env: Mapping[str, str], access: Access = ORDINARY) -> WritePolicy:
        """Work out the policy as things stand, and make the writable folders that are missing."""
        home = places.home_folder(env)
        work = _real(self._paths.worktree, self._paths.git_folder)
        allowed = places.expand([*self._configured, *self.allowed], env)
        state = [] if access.own_sandbox else places.agent_state(access.agent_state, env)
        # A variable may put one of these anywhere, and that must not open what is the user's.
        temp = [path for path in places.temp_folders(env) if path != home and not self._is_protected(path)]
        kept = [*package_managers.caches(env), *state]
        kept = [path for path in kept if not home.is_relative_to(path) and not self._is_protected(path)]
        for path in (*kept, *allowed, self._own_temp):
            with suppress(OSError):
                _make_if_missing(path, as_file=path in allowed and is_file(path))

        writable = [*temp, *kept, *allowed, self._own_temp, *_real(self._paths.installs, *access.paths)]
        read_only = [path for path in self.protected if path not in writable]
        if home != Path("/") and not any(home.is_relative_to(path) for path in allowed):
            read_only.append(home)
        if access.read_only:
            read_only += work
        else:
            writable += work
        # Outlast's own code and the user's active environment may lie in a cache, or in the temp folder.
        guarded = [*_real(sys.prefix), *places.expand(["${VIRTUAL_ENV}", "${CONDA_PREFIX}"], os.environ)]
        guarded += _settings(env, access)
        sockets = {*_real(self._home.socket), *places.service_sockets(env)}
        return WritePolicy(
            writable=tuple(writable),
            read_only=tuple(read_only),
            guarded=tuple(
                path for path in guarded if path not in allowed and not path.is_relative_to(work[0])
            ),
            sockets=tuple(sorted(filter(_is_socket, sockets))),
        )

    @cached_property
    def _sandbox(self) -> Sandbox:
        return choose(os.environ)

    @cached_property
    def _own_temp(self) -> Path:
        return _real(self._paths.folder)[0] / "tmp"

    @cached_property
    def protected(self) -> list[Path]:
        """The checkout, its git folder, and Outlast's state and configuration."""
        repo, common = self._paths.repo, b".git"
        with suppress(GitError, OSError):  # the checkout may be gone, and a teardown still runs
            common = common_folder(repo)
        return _real(repo, Path(repo, os.fsdecode(common)), self._home.state, self._home.config)

    def _is_protected(self, path: Path) -> bool:
        return any(path.is_relative_to(folder) for folder in self.protected)


def _real(*paths: str | Path) -> list[Path]:
    return [Path(os.path.realpath(path)) for path in paths]


def _make_if_missing(path: Path, *, as_file: bool) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if as_file:
        path.touch(exist_ok=False)
    else:
        path.mkdir()


def _is_socket(path: Path) -> bool:
    with suppress(OSError):
        return path.is_socket()
    return False


def _settings(env: Mapping[str, str], access: Access) -> list[Path]:
    """List the agent's settings, which lie in the first of its state folders."""
    found: list[Path] = []
    for folder in places.expand(access.agent_state[:1], env):
        for name in access.agent_settings:
            found += folder.glob(name) if "*" in name else [folder / name]
    return _real(*found)


def _make_missing_settings(env: Mapping[str, str], access: Access) -> None:
    """Put an empty file or folder where a setting could be added, since only what exists can be mounted."""
    for folder in places.expand(access.agent_state[:1], env):
        for name in access.agent_settings:
            with suppress(OSError):
                if name.endswith("/"):
                    (folder / name).mkdir()
                elif "*" not in name:
                    with (folder / name).open("x") as file:
                        file.write("{}\n" if name.endswith(".json") else "")
