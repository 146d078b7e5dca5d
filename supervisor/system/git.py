"""Runs git, unaffected by the variables that the caller inherited, and never waiting for a person."""

import os
import re
import subprocess
import tempfile
from collections.abc import Container, Iterable, Iterator, Mapping
from functools import cache
from typing import IO, NamedTuple


class Location(NamedTuple):
    """A folder to run git in, and the variables that name its repository in place of any `.git` there."""

    folder: bytes
    env: Mapping[str, str]

    def with_env(self, **more: str) -> "Location":
        return Location(self.folder, {**self.env, **more})


Folder = str | bytes | os.PathLike[str]
Where = Folder | Location
OLDEST_VERSION = (2, 38)

# Inherited from a hook or an alias, each of these points git at somebody else's repository.
LOCATION_VARIABLES = (
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_INTERNAL_SUPER_PREFIX",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
)
PATHSPEC_VARIABLES = tuple(f"GIT_{kind}_PATHSPECS" for kind in ("GLOB", "ICASE", "LITERAL", "NOGLOB"))
SETTINGS = (
    "commit.gpgSign=false",
    "core.fsmonitor=false",
    # The journal names commits, so they must reach the disk first. On macOS this method is F_FULLFSYNC.
    "core.fsync=objects,reference",
    "core.fsyncMethod=fsync",
    f"core.hooksPath={os.devnull}",
    "core.packedRefsTimeout=10000",  # every deletion of a ref takes that one lock
    "gc.auto=0",
    "maintenance.auto=false",
    "reftable.lockTimeout=10000",  # that format has one lock for all refs, and jobs run side by side
)
IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "Outlast"), ("EMAIL", "outlast@localhost"))
}
COMMAND = (
    *("git", "--no-pager", "--no-optional-locks", "--no-replace-objects"),
    *(word for setting in SETTINGS for word in ("-c", setting)),
)


class GitError(Exception):
    """Git failed. The message is one line."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


def git(
    cwd: Where,
    *args: str | bytes,
    input: bytes | None = None,
    env: Mapping[str, str] | None = None,
    settings: Iterable[str] = (),
    umask: int = -1,
    allow: Container[int] = (),
    timeout: float | None = None,
    base_env: Mapping[str, str] | None = None,
) -> bytes:
    """Run git and return its output. `env` adds to the cleaned environment; `settings` are `name=value`.

    `allow` holds the exit statuses that are an answer, and no failure. `base_env` is a person's environment,
    to start from in place of our own.
    """
    command = [*COMMAND, *(word for setting in settings for word in ("-c", setting)), *args]
    try:
        done = subprocess.run(
            command,
            cwd=_folder(cwd),
            input=input or b"",
            env=_environment(cwd, env, base_env),
            umask=umask,
            capture_output=True,
            timeout=timeout,
        )
    except subprocess.TimeoutExpired:
        raise GitError(f"git {os.fsdecode(args[0])}: no answer in {timeout} s") from None
    if done.returncode and done.returncode not in allow:
        raise _error(os.fsdecode(args[0]), done.stderr, done.returncode)
    return done.stdout


def stream(cwd: Where, *args: str, input: bytes | IO[bytes], output: IO[bytes] | None = None) -> None:
    """Run git with input or output that may be too large for memory. The files must be real ones."""
    given, stdin = (input, None) if isinstance(input, bytes) else (None, input)
    stdout = output or subprocess.DEVNULL
    done = subprocess.run(
        [*COMMAND, *args],
        cwd=_folder(cwd),
        input=given,
        stdin=stdin,
        stdout=stdout,
        stderr=subprocess.PIPE,
        env=_environment(cwd),
    )
    if done.returncode:
        raise _error(args[0], done.stderr, done.returncode)


def status(checkout: Where, *options: str) -> dict[bytes, bytes]:
    """Return each uncommitted path's two status letters. A folder that git does not enter ends in a slash."""
    listed = git(checkout, "status", "--porcelain", "-z", "--no-renames", *options)
    return {line[3:]: line[:2] for line in listed.split(b"\0")[:-1]}


def common_folder(repo: Folder) -> bytes:
    """Return the git folder that all of a repository's worktrees share."""
    usual = os.path.join(os.fsencode(repo), b".git")
    if os.path.isfile(usual + b"/HEAD") and not os.path.exists(
        usual + b"/commondir"
    ):  # it is asked very often
        return os.path.realpath(usual)
    return git(repo, "rev-parse", "--path-format=absolute", "--git-common-dir").removesuffix(b"\n")


def is_ancestor(repo: Folder, commit: str, tip: str) -> bool:
    """Return whether `commit` is `tip`, or is in its history."""
    return not git(repo, "rev-list", "-1", commit, f"^{tip}", "--")


@cache
def require_recent() -> str:
    """Return git's version, or raise GitError if it is too old to merge without a worktree."""
    fix = f"Install git {OLDEST_VERSION[0]}.{OLDEST_VERSION[1]} or later."
    try:
        version = git("/", "version").decode().strip()
    except FileNotFoundError:
        raise GitError(f"git is not on the PATH. {fix}") from None
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST_VERSION:
        raise GitError(f"Merging and reverting do not work with {version}. {fix}")
    return version


def read_objects(cwd: Where, ids: Iterable[str]) -> Iterator[tuple[str, bytes | None]]:
    """Yield each object's raw bytes, one at a time; None for one that the repository lacks."""
    with tempfile.TemporaryFile() as wanted, tempfile.TemporaryFile() as errors:
        names = list(ids)
        wanted.writelines(f"{name}\n".encode() for name in names)
        wanted.seek(0)
        command = [*COMMAND, "cat-file", "--batch", "--buffer"]
        with subprocess.Popen(
            command,
            cwd=_folder(cwd),
            env=_environment(cwd),
            stdin=wanted,
            stdout=subprocess.PIPE,
            stderr=errors,
        ) as process:
            assert process.stdout
            for name in names:
                size = process.stdout.readline().rpartition(b" ")[2].strip()
                content = process.stdout.read(int(size)) if size.isdigit() else None
                if not size or (content is not None and process.stdout.read(1) != b"\n"):
                    status = process.wait()
                    errors.seek(0)
                    raise _error("cat-file", errors.read(), status)
                yield name, content


def configured_filters(repo: str, env: Mapping[str, str] | None = None) -> set[str]:
    """Return the filter drivers that git's configuration defines, such as LFS and git-crypt."""
    listed = git(repo, "config", "--name-only", "--get-regexp", r"^filter\.", base_env=env, allow=(1,))
    return set(re.findall(r"^filter\.(.+)\.(?:clean|process)$", os.fsdecode(listed), re.MULTILINE))


def list_files(repo: Where, *arguments: str) -> list[str]:
    return os.fsdecode(git(repo, "ls-files", "-z", *arguments)).split("\0")[:-1]


def filters_in_use(repo: str, env: Mapping[str, str]) -> set[str]:
    """Return the drivers that tracked files use. A commit made without one holds the wrong bytes."""
    if not (drivers := configured_filters(repo, env)):
        return set()
    attributes = git(
        repo, "check-attr", "-z", "--stdin", "filter", input=git(repo, "ls-files", "-z"), base_env=env
    )
    return drivers.intersection(map(os.fsdecode, attributes.split(b"\0")[2::3]))


def _folder(where: Where) -> Folder:
    return where.folder if isinstance(where, Location) else where


def _environment(
    where: Where, extra: Mapping[str, str] | None = None, base: Mapping[str, str] | None = None
) -> dict[str, str]:
    dropped = LOCATION_VARIABLES + PATHSPEC_VARIABLES
    inherited = {name: value for name, value in (base or os.environ).items() if name not in dropped}
    # A relative folder would lie in the worktree, where a job may have put a `git` of its own.
    inherited["PATH"] = os.pathsep.join(filter(os.path.isabs, os.get_exec_path(inherited)))
    unattended = {"GIT_TERMINAL_PROMPT": "0", "GIT_EDITOR": "false", "LANGUAGE": "en"}
    location: Mapping[str, str] = where.env if isinstance(where, Location) else {}
    return {**inherited, **unattended, **location, **(extra or {})}


def _error(verb: str, stderr: bytes, status: int) -> GitError:
    lines = stderr.decode(errors="replace").strip().splitlines() or [f"exit status {status}"]
    causes = [line.partition(": ")[2] for line in lines if line.startswith(("fatal: ", "error: "))]
    return GitError(f"git {verb}: {(causes or lines)[0]}", status)
