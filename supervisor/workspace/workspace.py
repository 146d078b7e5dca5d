"""One job's worktree: set it up, scan it, restore it, commit it and merge into it.

Every call blocks, and only one may run at a time.
"""

import os
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from ..core.checkpoint import (
    GAPS,
    GITLINK,
    Change,
    Checkpoint,
    Delta,
    Entry,
    File,
    GitState,
    JobPaths,
    path_bytes,
    path_text,
)
from ..system import faults, git_config, pids
from ..system.git import GitError, read_objects
from . import (
    borrowing,
    conflicts,
    files,
    git_state,
    keep_commits,
    manifest,
    merge,
    other_jobs,
    placeholders,
    removal,
    sparse,
    squash,
    submodule_guard,
    submodules,
    worktree,
)
from .carry import Carrier
from .commit import Scope, commit, is_committed
from .copies import Copies
from .coverage import Coverage
from .errors import WorkspaceError, as_workspace_error
from .files import Tree
from .large_files import LargeFiles, take_from_git
from .merge import MergeResult
from .own_base import OwnBase
from .paths import format_paths
from .poller import Poller
from .repository import Repository
from .restore import Restorer
from .scan import Scanner
from .watcher import Watcher

RETRIES = 3


class Workspace:
    """Records a worktree's changes as checkpoints, and puts it back to one.

    `save` gets each new blob before the Delta that names it is returned; `load` gives one back.
    """

    def __init__(
        self,
        job: JobPaths,
        save: Callable[[str, bytes], None],
        load: Callable[[str], bytes],
        *,
        watch: bool,
        onto: str | None = None,
    ) -> None:
        self._job, self._save, self._load, self._watch = job, save, load, watch
        self._onto = onto
        self.polls = (
            watch and not pids.LINUX
        )  # so that even a scan which finds nothing costs a look at every file
        self._manifest = os.path.join(os.fsencode(job.folder), b"manifest")
        self._is_open = False
        self.built = False  # whether the last `open` made or rebuilt the worktree

    def open(self, stored: Checkpoint | None, restoring: Checkpoint | None = None) -> list[str]:
        """Create or repair the worktree, and return notices.

        `stored` is the job's latest checkpoint, and `restoring` the `before` of a restore that was cut short.
        """
        self.close()
        repository = self._repository = Repository(self._job)
        self._base = {
            path: file for path, file in repository.tree(repository.base).items() if file.mode != GITLINK
        }
        self._base_blobs = {file.blob for file in self._base.values()}
        self._large = LargeFiles(repository, self._base)
        self._known: Tree = self._full_tree(stored)
        self._git = stored.git if stored else None
        restorer = Restorer(repository, self._read_blobs)
        self.built, notices = worktree.prepare(
            repository, restorer, (self._known, stored.git) if stored else None, self._load
        )
        self.own_base = OwnBase(repository, self._onto, self._git)
        self._copies = Copies(repository)
        self._coverage = Coverage(repository, self._copies.paths)
        self._coverage.kept = {path for path, entry in self._known.items() if entry == "kept"}
        if restoring:
            hidden = (path for path, entry in restoring.paths.items() if entry in ("ignored", "kept"))
            self._coverage.kept.update(map(path_bytes, hidden))
        built_at = worktree.built_at(repository) if self.built else 0
        root = repository.root
        self._watcher = Poller(root, built_at) if self.polls else Watcher(root, self._watch)
        self._scanner = Scanner(
            root, self._known, self._coverage, self._watcher, self._read_and_save, built_at
        )
        if self.built and not stored:
            self._scanner.manifest = manifest.of_checkout(repository, self._base, built_at)
        else:
            self._scanner.manifest = manifest.load(self._manifest)
        self._fingerprint: object = None
        self._skipped: dict[bytes, File] = {}  # what a sparse checkout leaves off the disk
        self._saved: set[str] = set()
        self._scan_recorded = False  # whether the last scan is on record, so that the next may build on it
        self._is_open = True
        return notices

    def refresh(self) -> None:
        """Between two attempts, clear what a killed git left, and take up the user's new refs and settings."""
        self._require_intact()
        with as_workspace_error("prepare the worktree"):
            self._prepare_to_write()

    def scan(self, *, full: bool = False) -> Delta:
        """Return what differs from `stored` and the Deltas returned so far."""
        for _ in range(RETRIES):
            with suppress(GitError, FileNotFoundError):  # git stumbles on files that move under it
                return self._scan_once(full)
        return self._scan_once(full)

    def scan_if_quick(self) -> Delta | None:
        """Scan if nothing has happened but a few small edits, which needs no git. None leaves it all to `scan`."""
        if not self._scan_recorded or self._skipped or not self._scanner.has_little_to_read():
            return None
        with suppress(GitError, FileNotFoundError):
            if self._coverage.is_current() and git_state.fingerprint(self._repository) == self._fingerprint:
                self._scan_recorded = False
                self._saved.clear()
                touched = self._watcher.changed_paths()
                found = self._scanner.scan_all() if touched is None else self._scanner.scan_paths(touched)
                self._require_intact()
                self._scan_recorded = True
                return self._record(found, self._git and replace(self._git, nested=self._coverage.nested))
        return None

    def remove_placeholders(self) -> None:
        """Remove what a killed agent's sandbox left, as far as scans have seen. Call only while no agent runs."""
        if found := self._scanner.placeholders:
            placeholders.remove([*found, os.fsencode(self._job.git_folder) + b"/config.lock"])
            found.clear()

    def _scan_once(self, full: bool) -> Delta:
        scan_recorded, self._scan_recorded = self._scan_recorded, False
        self._saved.clear()
        self._require_intact()
        touched = None if full and self.polls else self._watcher.changed_paths()  # one look is enough
        fingerprint = git_state.fingerprint(self._repository)
        state = self._git
        retracked: set[bytes] = set()
        if fingerprint != self._fingerprint or not scan_recorded:
            state, entries = git_state.capture(self._repository, self._head, self._save_state)
            state = self.own_base.add_to(state)
            retracked = self._coverage.track(entries)
            skipped, self._skipped = self._skipped, sparse.skipped_files(self._repository, entries)
            full = full or skipped != self._skipped
        if full:
            self._coverage.clear_cache()
        if self._coverage.changed_unwatched() or full or not scan_recorded or touched is None:
            found = self._scanner.scan_all()
        else:
            found = self._scanner.scan_paths(touched - {b".git"} | retracked)
        from_index = sparse.take_from_index(found, self._known, self._skipped)
        for blob, content in self._read_from_git(from_index - self._base_blobs):
            self._save(blob, content)
        self._require_intact()
        self._fingerprint, self._scan_recorded = fingerprint, True
        return self._record(found, state and replace(state, nested=self._coverage.nested))

    def _record(self, found: Tree, state: GitState | None) -> Delta:
        """Take a scan's findings as known, and return them as a Delta."""
        known = self._known
        changes = tuple(Change(path_text(path), known.get(path), found[path]) for path in sorted(found))
        for path, entry in found.items():
            if entry is None:
                del known[path]
            else:
                known[path] = entry
        self._coverage.kept = {path for path in self._coverage.kept if known.get(path) == "kept"}
        previous, self._git = self._git, state
        return Delta(changes, None if state == previous else state)

    def restore(self, before: Checkpoint, target: Checkpoint) -> list[str]:
        """Go from the checkpoint just taken to another. After a crash, call it again with the same pair."""
        self._require_intact()
        repository, old, new = self._repository, self._full_tree(before), self._full_tree(target)
        self._prepare_to_write()
        git_state.require_objects(repository, target.git)
        unfinished = git_state.decode(target.git, self._load)
        self._scan_recorded = False
        self._coverage.kept = {path for path, entry in old.items() if entry in ("ignored", "kept")}
        restorer = Restorer(repository, self._read_blobs)
        left_out = sparse.left_out(repository, new, target.git.head)
        restorer.restore(sparse.without(old, left_out), sparse.without(new, left_out))
        self._copies.release(files.covered(new))
        self._coverage.kept = restorer.paths_to_keep(old, new)
        git_state.apply(repository, target.git.head, unfinished, left_out)
        self.own_base.go_back_to(target.git)
        restorer.make_submodule_folders(
            [entry for entry in repository.index.entries() if entry.path not in left_out]
        )
        from_git = take_from_git(repository, restorer, old, unfinished.without_intended(new))
        submodules.rewind(repository, restorer)
        gaps = {path for path, entry in new.items() if entry in GAPS}
        notices = restorer.notices
        for outcome, paths in (
            ("left as it is", gaps - from_git),
            ("taken from git's index", gaps & from_git),
        ):
            if paths:
                notices.append(f"a gap in that checkpoint, so {outcome}: {format_paths(paths)}")
        return notices

    def catch_up(self, left: Checkpoint, stored: Checkpoint) -> list[str]:
        """Go from `left`, at which this is open, to where the job has got to elsewhere. It can be run again.

        What has changed here meanwhile belongs to no step, and is moved aside.
        """
        built = self.built
        found = self.scan(full=True)
        wanted = self._full_tree(stored)
        paths = dict(left.paths)
        restorer = Restorer(self._repository, self._read_blobs)
        for path, _, after in found.changes:
            paths[path] = after
            if isinstance(after, File) and after != wanted.get(path_bytes(path)):
                restorer.move_aside(path_bytes(path))
                paths[path] = None
        before = Checkpoint(found.git or left.git, paths)
        notices = self.restore(before, stored)
        in_index = git_state.decode(stored.git, self._load).without_intended(wanted)
        notices += worktree.follow_index(self._repository, restorer, left.git.head, in_index)
        notices += restorer.notices + self.open(stored, before)
        self.built = built
        return notices

    def commit(self, message: str, paths: Iterable[str]) -> list[str]:
        """Commit the job's base with these paths as the last scan found them. Returns notices of what stays out."""
        self._require_intact()
        squash.unlink(self._repository)
        head = self._repository.bring_back("HEAD") or self._head
        foreign = {path_bytes(path) for path, kind in self._coverage.nested if kind == "repository"}
        scope = Scope(self.own_base.commit, set(map(path_bytes, paths)), foreign)
        nested = self._coverage.repositories
        as_scanned = self._scan_recorded and self._fingerprint == git_state.fingerprint(self._repository)
        nothing_staged = as_scanned and self._git and not self._git.blob
        if nothing_staged and not nested and is_committed(self._repository, self._known, head, scope):
            return []
        return commit(self._repository, self._known, self._base, nested, head, message, scope)

    def differing_from_base(self) -> set[str]:
        """Return the paths that git's index has otherwise than the job's base, or in conflict."""
        listing = self._repository.index.git(
            "diff-index", "--cached", "--name-only", "--no-renames", "-z", self.own_base.commit, "--"
        )
        return {path_text(path) for path in listing.split(b"\0")[:-1]}

    def pin(self, objects: Iterable[str]) -> None:
        """Hold more objects under this job's pin."""
        with as_workspace_error("keep this job's history"):
            self._repository.pin(objects)

    def carry(self) -> list[str]:
        """Give a new worktree the checkout's uncommitted work, and return notices of what stays out."""
        with self._changing("carry over your uncommitted work"):
            return Carrier(self._repository).carry()

    def copy(self, patterns: Sequence[str]) -> list[str]:
        """Copy in the checkout's ignored files that match, and return all copies, new or not."""
        with self._watched_change("copy your ignored files"):
            copies = self._copies.make(patterns)
        return [path_text(path) for path in copies]

    def open_conflicts(self) -> list[str]:
        """List the conflicts that are not resolved. A `commit` would make them look as if they were."""
        self._require_intact()
        return [path_text(path) for path in sorted(conflicts.unmerged(self._repository))]

    def committed_markers(self) -> list[str]:
        """After `commit`, list the files in which a merge's markers are left."""
        return [
            path_text(path) for path in sorted(conflicts.committed(self._repository, self.own_base.commit))
        ]

    def merge(self, onto: str, tip: str | None = None, pushed: str | None = None) -> MergeResult:
        """After `commit`, merge a branch's tip, which becomes the base. The next `commit` concludes any conflicts.

        With `pushed`, the tip is that of the job's pull request, and its commits become part of the change.
        """
        with self._changing(f"merge {onto}") as repository:
            tip, own_base = tip or repository.tip_of(onto), self.own_base.commit
            base = merge.base_of_pull(repository, tip, pushed) if pushed else own_base
            result = self._merge(onto, base, tip)
            if result.moved:
                self.own_base.move_to(own_base if pushed else tip)
        faults.reach("merge.done")
        return result

    def merge_job(self, job: int, head: str, since: str | None, *, as_base: bool) -> MergeResult:
        """Like `merge`, for what another job did up to `head`. That joins either the base or the change.

        If a part has merged the branch, the next scan finds that in HEAD's history, and moves the base.
        """
        with self._changing(f"merge job {job}") as repository:
            repository.pin([head])
            since, own_base = since or other_jobs.last_shared(repository, head), self.own_base.commit
            result = self._merge(f"job {job}", since, head)
            if result.moved and as_base:
                self.own_base.start_from(other_jobs.base_with(repository, own_base, since, head))
        faults.reach("merge.done")
        return result

    def _merge(self, name: str, base: str, tip: str) -> MergeResult:
        if base == tip:
            return MergeResult(tip, False, [], [])
        repository = self._repository
        restorer, planned = Restorer(repository, self._read_blobs), merge.plan(repository, base, tip)
        self._coverage.kept -= merge.make_way(repository, restorer, planned.changes, self._coverage.kept)
        self._copies.release(planned.changes)
        return merge.merge(repository, restorer, name, planned)

    def saved_during_merge(self, found: Sequence[Change]) -> tuple[Change, ...]:
        """Pick from the scan after `merge` what a person saved meanwhile."""
        return merge.not_by_git(self._repository, found)

    def begin_squash(self, branch: str) -> dict[str, str]:
        """After `merge`, prepare for the user's `git commit` on that branch, and return its variables."""
        with self._for_hooks() as repository:
            squash.stage(repository, branch, self.own_base.commit)
        return squash.environment(repository)

    def end_squash(self) -> squash.Squashed:
        with as_workspace_error("return to the job's branch"):
            return squash.finish(self._repository, self.own_base.commit, self._copies.paths)

    def keep_commits(self, commits: Sequence[str], squashed: str) -> str:
        with as_workspace_error("keep the job's commits"):
            return keep_commits.replay(self._repository, commits, squashed)

    def begin_push(self, branch: str, commit: str) -> dict[str, str]:
        """Prepare for the user's `git push` of that branch, and return its variables."""
        with self._for_hooks() as repository:
            squash.link(repository, branch, commit, commit)
        return squash.environment(repository)

    def end_push(self) -> None:
        with as_workspace_error("return to the job's branch"):
            squash.unlink(self._repository)

    def post_checkout_hook(self) -> list[str] | None:
        """Return the command for the user's hook, as `git worktree add` would run it, if they have one."""
        repository = self._repository
        hook = git_config.hooks_folder(self._job.repo, git_config.read(self._job.repo)) + b"/post-checkout"
        if not os.path.isfile(hook) or not os.access(hook, os.X_OK):
            return None
        return [os.fsdecode(hook), repository.null_id, self._head, "1"]

    def unsaved(self) -> list[str]:
        """List what removing the worktree would destroy, as of the last scan, but for ignored files and copies."""
        self._require_intact()
        with as_workspace_error("inspect the worktree"):
            paths = removal.unsaved(self._repository, self._known, self._coverage.repositories)
        return [path_text(path) for path in paths]

    @contextmanager
    def _changing(self, action: str) -> Generator[Repository]:
        """Prepare for a change to the worktree and its git folder."""
        with self._watched_change(action):
            self._prepare_to_write()
            yield self._repository

    @contextmanager
    def _watched_change(self, action: str) -> Generator[None]:
        """The watcher sees our writes too. The next scan is full only if this fails, or alters what is covered."""
        self._require_intact()
        uncovered = set(self._copies.paths), set(self._coverage.kept)
        scan_recorded, self._scan_recorded = self._scan_recorded, False
        with as_workspace_error(action):
            yield
        self._scan_recorded = scan_recorded and uncovered == (self._copies.paths, self._coverage.kept)

    @contextmanager
    def _for_hooks(self) -> Generator[Repository]:
        with self._changing("prepare the worktree for your hooks") as repository:
            submodule_guard.disarm_all(repository, Restorer(repository, self._read_blobs))
            yield repository

    def _prepare_to_write(self) -> None:
        self._repository.make_writable()
        squash.unlink(self._repository)
        borrowing.refresh(self._repository)

    @property
    def ignored(self) -> list[bytes]:
        return [path for path, entry in self._known.items() if entry == "ignored"]

    @property
    def uncovered(self) -> list[bytes]:
        """The paths that checkpoints hold only by name: ignored ones, and gaps."""
        return [path for path, entry in self._known.items() if isinstance(entry, str)]

    @property
    def copies(self) -> list[bytes]:
        return sorted(self._copies.paths)

    def close(self) -> None:
        if self._is_open:
            self._is_open = False
            self._watcher.close()
            self._scanner.save_manifest(self._manifest)

    @property
    def _head(self) -> str:
        return self._git.head if self._git else self._repository.base

    def _require_intact(self) -> None:
        if not worktree.is_intact(self._repository):
            raise WorkspaceError(
                f"the worktree {self._job.worktree} is gone, or its .git link is broken: resume mends it"
            )

    def _full_tree(self, checkpoint: Checkpoint | None) -> Tree:
        """Return every path of a checkpoint, which itself holds only what differs from the base."""
        tree: Tree = {**self._base}
        if checkpoint:
            tree.update((path_bytes(path), entry) for path, entry in checkpoint.paths.items())
        return {path: entry for path, entry in tree.items() if entry}

    def _read_and_save(self, path: bytes) -> Entry:
        """Read a file, and save its content unless that is stored already."""
        repository, known = self._repository, self._known.get(path)
        entry, content = files.read(repository.root + path, self._job.file_limit, repository.algorithm)
        if entry == "large":
            entry, content = self._large.read(path, self._skipped)
        if isinstance(entry, File):
            on_record = entry.blob in self._base_blobs or (
                isinstance(known, File) and known.blob == entry.blob
            )
            if not on_record and entry.blob not in self._saved:
                self._save(entry.blob, content)
                self._saved.add(entry.blob)
        return entry

    def _save_state(self, blob: str, content: bytes) -> None:
        if self._git is None or self._git.blob != blob:
            self._save(blob, content)

    def _read_blobs(self, ids: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        """Yield each blob's content, from the store or, for the base's files, from git."""
        wanted = list(ids)
        yield from ((blob, self._load(blob)) for blob in wanted if blob not in self._base_blobs)
        yield from self._read_from_git({blob for blob in wanted if blob in self._base_blobs})

    def _read_from_git(self, ids: set[str]) -> Iterator[tuple[str, bytes]]:
        if not ids:
            return
        for blob, content in read_objects(self._job.repo, ids):
            if content is None:
                raise WorkspaceError(f"{self._job.repo} has lost blob {blob}: fetch it, then try again")
            yield blob, content
