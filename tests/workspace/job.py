"""A job as the worker and the store would keep it, and a plain copy of files to judge it by."""

import copy
import dataclasses
import os
import pickle
import stat
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from outlast.supervisor.core.checkpoint import Checkpoint, File, JobPaths, path_bytes, path_text
from outlast.supervisor.system.git import GitError
from outlast.supervisor.system.pins import Pin
from outlast.supervisor.workspace.workspace import Workspace

LIMIT = 100_000
AGENT = {
    "GIT_EDITOR": "true",
    **{f"GIT_{role}_{field}": "agent" for role in ("AUTHOR", "COMMITTER") for field in ("NAME", "EMAIL")},
    **{f"GIT_{role}_DATE": "2020-01-01T00:00:00Z" for role in ("AUTHOR", "COMMITTER")},
}


def git(cwd, *args, check=True):
    """Git as an agent or a person runs it."""
    done = subprocess.run(["git", *args], cwd=cwd, env=os.environ | AGENT, capture_output=True)
    assert not (check and done.returncode), done.stderr
    return os.fsdecode(done.stdout).rstrip("\n")


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)


def make_repository(path, files, *options):
    git(path.parent, "init", "-q", "-b", "main", "--template=", *options, path)
    write(path, files)
    git(path, "add", "-Af")
    git(path, "commit", "-qm", "base")
    return path


def byte_copy(root):
    """{path: (mode, bytes)} of every file and symlink, by no code of the product's."""
    found = {}
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if name != ".git"]
        for path in (Path(folder, name) for name in folders + names if name != ".git"):
            mode, name = path.lstat().st_mode, str(path.relative_to(root))
            if stat.S_ISLNK(mode):
                found[name] = stat.S_IFLNK, os.fsencode(os.readlink(path))
            elif stat.S_ISREG(mode):
                found[name] = mode, path.read_bytes()
    return found


class Job:
    def __init__(self, repo, name="job", *, watch=True):
        self.repo, self.watch = repo, watch
        self.root, self.folder = repo.parent / "worktrees" / name, repo.parent / "jobs" / name
        base = git(repo, "rev-parse", "HEAD")
        self.place = JobPaths(
            str(repo), base, f"outlast/{name}", str(self.root), str(self.folder), name, LIMIT
        )
        self.blobs, self.steps, self.workspace = {}, [], None

    def __getstate__(self):
        return vars(self) | {"workspace": None}

    def save(self, blob, content):
        self.blobs[blob] = content

    def open(self, restoring=None):
        self.close()
        self.workspace = Workspace(self.place, self.save, self.blobs.__getitem__, watch=self.watch)
        return self.workspace.open(self.steps[-1] if self.steps else None, restoring)

    def start(self):
        self.open()
        self.scan()
        return self

    def close(self):
        if self.workspace:
            self.workspace.close()

    def scan(self, full=False):
        """Take a step, and return its changes as {path: after}."""
        self.delta = (not full and self.workspace.scan_if_quick()) or self.workspace.scan(full=full)
        step = copy.deepcopy(self.steps[-1]) if self.steps else Checkpoint(self.delta.git)
        step.git = self.delta.git or step.git
        for path, before, after in self.delta.changes:
            assert before != after and step.paths.get(path, before) == before
            step.paths[path] = after
        self.steps.append(step)
        return {os.fsdecode(path_bytes(change.path)): change.after for change in self.delta.changes}

    def step(self, files=None):
        write(self.root, files or {})
        self.scan()
        return len(self.steps) - 1

    def rewind(self, step):
        self.scan(full=True)
        notices = self.workspace.restore(self.steps[-1], self.steps[step])
        self.scan(full=True)
        return notices

    def commit(self, message="stage"):
        self.scan(full=True)
        notices = self.workspace.commit(message, self.every_change())
        self.scan()
        return notices

    def every_change(self):
        """All paths that may differ from the job's base, on the disk or in git's index."""
        bases = self.place.base, self.workspace.own_base.commit
        listed = git(self.repo, "diff-tree", "-r", "--name-only", "--no-renames", "-z", *bases)
        in_git = {path_text(os.fsencode(name)) for name in listed.split("\0")[:-1]}
        with suppress(GitError):  # a damaged index
            in_git |= self.workspace.differing_from_base()
        return in_git | {path for path, entry in self.steps[-1].paths.items() if entry != "ignored"}

    def fork(self, step, name="fork"):
        fork = Job(self.repo, name, watch=self.watch)
        fork.place = dataclasses.replace(fork.place, base=self.place.base)
        fork.blobs, fork.steps = self.blobs, [self.steps[step]]
        return fork

    def stored(self, path):
        """The bytes that the latest step holds for a path."""
        entry = self.steps[-1].paths[path]
        assert isinstance(entry, File)
        return self.blobs[entry.blob]

    def git(self, *args, check=True):
        return git(self.root, *args, check=check)

    def git_commit(self, files, *options):
        write(self.root, files)
        self.git("add", "-A")
        self.git("commit", "-qm", "work", *options)
        return self.git("rev-parse", "HEAD")

    def pinned(self):
        return Pin(self.repo, self.place.uid).objects()

    def files(self):
        return byte_copy(self.root)

    def aside(self):
        return {name.partition("/")[2]: file[1] for name, file in byte_copy(self.folder / "aside").items()}

    def killed_at(self, point, code):
        """Run code on this job in another process, and kill -9 that at a fault point."""
        armed = self.repo.parent / "faults"
        write(armed, {point: "", "job": pickle.dumps(self)})
        script = f"import pickle; job = pickle.load(open({str(armed / 'job')!r}, 'rb')); {code}"
        environment = os.environ | {"OUTLAST_FAULTS": str(armed)}
        with subprocess.Popen(
            [sys.executable, "-c", script], cwd=Path(__file__).parents[2], env=environment
        ) as child:
            _, status = os.waitpid(child.pid, os.WUNTRACED)
            assert os.WIFSTOPPED(status), f"{point} was never reached"
            child.kill()
