"""A job's two repositories: its own, whose files we read and write, and the user's, where our git runs."""

import glob
import os
import shutil
import tempfile
import time
from collections.abc import Generator, Iterable
from contextlib import contextmanager, suppress
from functools import cached_property

from ..core.checkpoint import File, JobPaths
from ..system import blobs, job_git, packs
from ..system.git import GitError, common_folder, git, is_ancestor
from ..system.pins import Pin
from . import lfs
from .errors import WorkspaceError
from .files import TEMP_FILE, git_folder, read_if_exists, write
from .git_folder import GitFolder
from .index import Index

STALE_LOCK_S = 1.0


class Repository:
    """Paths are raw bytes, and `root` is the job's worktree. Git runs there only by way of `location`."""

    def __init__(self, job: JobPaths) -> None:
        self.job = job
        try:
            self.common_dir = os.path.realpath(common_folder(job.repo))
            self.base = self.git("rev-parse", "--verify", f"{job.base}^{{commit}}").decode().strip()
        except (GitError, FileNotFoundError, NotADirectoryError) as error:
            raise WorkspaceError(
                f"cannot find commit {job.base[:12]} in {job.repo} ({error}): put the repository back"
            ) from error
        self.git_dir = os.path.join(os.path.realpath(os.fsencode(job.folder)), b"git")
        self.own = GitFolder(self.git_dir)
        self.trusted_dir = job_git.trusted_git_folder(job.folder)
        self.landing = GitFolder(os.path.dirname(self.git_dir) + b"/landing-git")  # see squash.py
        self.root = os.path.realpath(os.fsencode(job.worktree)) + b"/"
        self.location = job_git.trusted_location(job.folder, self.root)
        # The same, but that it sees the job's objects too. It must write none.
        self.with_job_objects = self.location.with_env(
            GIT_OBJECT_DIRECTORY=os.fsdecode(self.trusted_dir + b"/job-objects")
        )
        self.branch = f"refs/heads/{job.branch}"
        self.algorithm = blobs.algorithm_of(self.base)
        self.reftable = os.path.isdir(self.common_dir + b"/reftable")
        self.null_id = "0" * len(self.base)
        self.index = Index(self.location, self.git_dir + b"/index")
        self._pin = Pin(job.repo, job.uid)

    @cached_property
    def pinned(self) -> set[str]:
        return self._pin.objects()

    @cached_property
    def checkout_git_dir(self) -> bytes:
        """The git folder of the user's checkout, which is not the common one if that is a linked worktree."""
        return self.git("rev-parse", "--absolute-git-dir").removesuffix(b"\n")

    def git(self, *args: str, input: bytes | None = None) -> bytes:
        """Run git in the user's checkout: objects and shared refs are there even when the worktree is not."""
        return git(self.job.repo, *args, input=input)

    def resolve(self, name: str) -> str | None:
        """Return the commit that a name gives in the user's checkout, if any."""
        found = git(self.job.repo, "rev-parse", "--quiet", "--verify", f"{name}^{{commit}}", allow=(1,))
        return found.decode().strip() or None

    def bring_back(self, ref: str) -> str | None:
        """Copy and pin the commit of one of the job's own refs, and return it. None if it names no whole one."""
        commit = self.own.resolve(os.fsencode(ref))
        if commit is None or commit in self.pinned:
            return commit
        if packs.kinds(self.with_job_objects, [commit]).get(commit) != "commit":
            return None
        self.copy_objects([commit])
        try:
            packs.require_whole(self.job.repo, [commit])
        except GitError:
            return None
        self.pin([commit])
        return commit

    def copy_objects(self, objects: Iterable[str]) -> None:
        """Copy objects, with all that they need, from the job's repository to the user's."""
        with tempfile.TemporaryFile(dir=self.job.folder, buffering=0) as pack:
            packs.write(self.with_job_objects, objects, self.pinned, pack, "--local", "--missing=allow-any")
            packs.receive(self.job.repo, pack)
        lfs.copy_objects(self.git_dir, self.job.repo, self.common_dir)

    def job_tip(self) -> str:
        """Return the commit of the job's branch, which a stage commit has just set."""
        if tip := self.bring_back(self.branch):
            return tip
        raise WorkspaceError(f"the worktree has lost its branch {self.job.branch}: resume the job")

    def index_of(self, folder: bytes) -> Index:
        """Return the index of the worktree, or of a repository inside it, to be read with our settings."""
        if os.path.normpath(folder) == os.path.normpath(self.root):
            return self.index
        return Index(self.location, git_folder(folder) + b"/index").with_root(folder)

    def is_linked_to(self, git_dir: bytes) -> bool:
        """Return whether the worktree's `.git` link names this git folder."""
        link = os.path.normpath(git_folder(self.root))
        return link == git_dir or os.path.realpath(link) == git_dir

    def link_to(self, git_dir: bytes) -> None:
        with suppress(FileNotFoundError):
            os.unlink(self.root + TEMP_FILE)
        write(self.root + TEMP_FILE, b"gitdir: " + git_dir + b"\n")
        os.rename(self.root + TEMP_FILE, self.root + b".git")

    def set_trusted_head(self, commit: str) -> None:
        if read_if_exists(self.trusted_dir + b"/HEAD") != commit.encode() + b"\n":
            git(self.location, "update-ref", "--no-deref", "HEAD", commit)

    def trusted_head(self) -> str:
        return git(self.location, "rev-parse", "--verify", "HEAD").decode().strip()

    def git_folders(self) -> list[bytes]:
        """List the git folders of all the repository's worktrees, the main one first."""
        return [self.common_dir, *glob.glob(glob.escape(self.common_dir) + b"/worktrees/*")]

    def tip_of(self, branch: str) -> str:
        if tip := self.resolve(f"refs/heads/{branch}"):
            return tip
        raise WorkspaceError(f"{self.job.repo} has no branch {branch}: name another with --onto")

    def contains(self, tip: str, commit: str) -> bool:
        return is_ancestor(self.job.repo, commit, tip)

    def parents_of(self, commit: str) -> list[str]:
        return self.git("rev-parse", f"{commit}^@").decode().split()

    def tree(self, commit: str) -> dict[bytes, File]:
        """Return every path of a commit, submodules included."""
        listing = self.git("ls-tree", "-r", "-z", "--full-tree", commit).split(b"\0")[:-1]
        lines = (line.partition(b"\t") for line in listing)
        blob = slice(-len(self.null_id), None)
        return {path: File(int(head[:6], 8), head[blob].decode()) for head, _, path in lines}

    def pin(self, objects: Iterable[str]) -> None:
        """Hold objects of the user's repository under this job's pin, where `git gc` leaves them."""
        if new := set(objects) - self.pinned:
            self._pin.add(new)
            self.pinned.update(new)

    def move_head(self, tip: str, reason: str, detach_at: str | None = None) -> None:
        """Move the job's branch and attach HEAD to it. Where the branch stood stays pinned."""
        branch = os.fsencode(self.branch)
        self.bring_back(self.branch)
        self.pin([tip])
        self.own.set_ref(branch, tip, reason)
        if detach_at:
            self.own.set_ref(b"HEAD", detach_at, reason)
        else:
            self.own.write(b"HEAD", b"ref: " + branch + b"\n")

    @contextmanager
    def replacing_index(self, fallback: str) -> Generator[Index]:
        """Yield a draft that then replaces the index in one rename.

        It starts as a copy, to keep git's stat cache, or from the commit `fallback` if the index is damaged.
        """
        real, path = self.git_dir + b"/index", self.trusted_dir + b"/draft-index"
        draft = Index(self.location, path)
        with suppress(FileNotFoundError):
            os.unlink(path + b".lock")
        try:
            shutil.copy2(os.fsdecode(real), os.fsdecode(path))  # git reads meaning into the index's mtime
            draft.entries()
        except (FileNotFoundError, GitError):
            with suppress(FileNotFoundError):
                os.unlink(path)
            draft.git("read-tree", fallback)
        yield draft
        os.replace(path, real)

    def make_writable(self) -> None:
        """Clear the way for our writes: no link that leads out of the job's git folder, and no lock of a killed git.

        Call only while no agent runs.
        """
        self.own.remove_links()
        folders = (self.git_dir, self.trusted_dir, self.trusted_dir + b"/reftable")
        locks = [lock for folder in folders for lock in glob.glob(glob.escape(folder) + b"/*.lock")]
        locks += [top + b"/%s.lock" % os.fsencode(self.branch) for top in (self.git_dir, self.common_dir)]
        deadline = time.monotonic() + STALE_LOCK_S
        for lock in locks:
            with suppress(FileNotFoundError, NotADirectoryError):
                # A young lock may be an editor's `git status`, which is soon done.
                while time.time() - os.stat(lock).st_mtime < STALE_LOCK_S and time.monotonic() < deadline:
                    time.sleep(0.01)
                os.unlink(lock)
