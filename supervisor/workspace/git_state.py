"""Git's half of a checkpoint: HEAD, the staged changes, and any operation in progress.

GitState.blob is a stored format. Version 1 is this JSON object, with names and contents as `path_text`:

    {"version": 1,
     "staged": [[path, mode, object, stage], ...],   the index less HEAD's tree; mode 0 is a removal
     "intended": [[path, mode], ...],                `git add --intent-to-add`
     "files": {name: content}}                       the operation's files in the worktree's git folder
"""

import json
import os
import re
import shutil
import stat
import tempfile
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from ..core.checkpoint import GITLINK, GitState, path_bytes, path_text
from ..system import blobs, packs
from ..system.git import GitError
from . import branch
from .errors import WorkspaceError
from .files import SYMLINK, Tree, read_if_exists, stamp, write
from .folders import is_folder
from .index import Index, IndexEntry
from .paths import require_safe_paths
from .repository import Repository

VERSION = 1
REBASES = (b"rebase-merge", b"rebase-apply")
OPERATION = {
    *(b"MERGE_HEAD", b"MERGE_MSG", b"MERGE_MODE", b"MERGE_RR", b"MERGE_AUTOSTASH", b"AUTO_MERGE"),
    *(b"SQUASH_MSG", b"CHERRY_PICK_HEAD", b"REVERT_HEAD", b"REBASE_HEAD", b"sequencer", *REBASES),
}
BESIDE_REBASE = {b"ORIG_HEAD", b"refs/rewritten"}
OBJECT_NAME = re.compile(rb"\b[0-9a-f]{7,64}\b")


class UncommittedState(NamedTuple):
    """All that git holds and no commit does."""

    staged: list[IndexEntry]
    intended: dict[bytes, int]
    files: dict[bytes, bytes]

    def without_intended(self, tree: Tree) -> Tree:
        """Leave out the files that are only meant to be added, which git would check out empty."""
        return {path: entry for path, entry in tree.items() if path not in self.intended}

    def encode(self) -> bytes:
        fields = {
            "version": VERSION,
            "staged": [[path_text(path), *rest] for path, *rest in sorted(self.staged)],
            "intended": [[path_text(path), mode] for path, mode in sorted(self.intended.items())],
            "files": {path_text(name): path_text(content) for name, content in sorted(self.files.items())},
        }
        return json.dumps(fields, separators=(",", ":")).encode()


def decode(state: GitState, load: Callable[[str], bytes]) -> UncommittedState:
    """Load a stored state, and refuse one that is too new or names paths that it should not."""
    if state.blob is None:
        return UncommittedState([], {}, {})
    fields = json.loads(load(state.blob))
    if fields["version"] > VERSION:
        raise WorkspaceError("this checkpoint was made by a newer Outlast: upgrade to restore it")
    files = {path_bytes(name): path_bytes(content) for name, content in fields["files"].items()}
    for name in files:
        ours = any(name == top or name.startswith(top + b"/") for top in OPERATION | BESIDE_REBASE)
        if not ours or b".." in name.split(b"/"):
            raise WorkspaceError(f"this checkpoint is damaged (it names {name!r}): choose another step")
    staged = [IndexEntry(path_bytes(path), *rest) for path, *rest in fields["staged"]]
    intended = {path_bytes(path): mode for path, mode in fields["intended"]}
    require_safe_paths(intended)
    return UncommittedState(staged, intended, files)


def fingerprint(repository: Repository) -> object:
    """Return a value that changes whenever the state may have, without running git."""
    own = repository.own
    names = (b"packed-refs", b"index", os.fsencode(repository.branch))
    head = own.read(b"HEAD"), own.resolve(b"HEAD")
    return head, [stamp(own.path + b"/" + name) for name in names], operation_files(own.path)


def capture(
    repository: Repository, last_head: str, save: Callable[[str, bytes], None]
) -> tuple[GitState, list[IndexEntry]]:
    """Bring the current state back to the user's repository, save it, and return it with the index."""
    head = repository.bring_back("HEAD") or last_head  # an orphan branch has no commit yet
    try:
        entries = repository.index.entries()
        staged, intended = _staged(repository, head, entries)
    except GitError:  # a damaged index must not stop checkpoints, and a restore or a commit replaces it
        entries = [IndexEntry(path, *file) for path, file in repository.tree(head).items()]
        staged, intended = [], {}
    uncommitted = UncommittedState(staged, intended, operation_files(repository.git_dir))
    state = GitState(head, None, (head,))
    if any(uncommitted):
        content = uncommitted.encode()
        blob = blobs.identify(content, repository.algorithm)
        state = GitState(head, blob, tuple(sorted({head, *_objects_to_pin(repository, uncommitted)})))
        save(blob, content)
    repository.pin(state.pins)
    repository.set_trusted_head(head)
    if tip := repository.bring_back(repository.branch):
        branch.publish(repository, tip)
    return state, entries


def _staged(
    repository: Repository, head: str, entries: list[IndexEntry]
) -> tuple[list[IndexEntry], dict[bytes, int]]:
    """Return the entries that differ from HEAD, and the modes of those added with `--intent-to-add`."""

    def differences(*options: str) -> set[IndexEntry]:
        command = ("diff-index", "--cached", "-z", "--no-renames", "--ignore-submodules=none", *options)
        fields = repository.index.git(*command, head, "--").split(b"\0")
        rows = zip(fields[1::2], (field.decode().split() for field in fields[::2]), strict=False)
        return {
            IndexEntry(path, int(row[1], 8), row[3]) for path, row in rows
        }  # a conflict reads as a removal

    staged, empty = differences(), blobs.identify(b"", repository.algorithm)
    intended: dict[bytes, int] = {}
    if blank := [entry for entry in entries if entry.blob == empty and not entry.stage]:
        visible, staged = staged, differences("--ita-invisible-in-index")
        hidden = {entry.path for entry in visible ^ staged}
        intended = {entry.path: entry.mode for entry in blank if entry.path in hidden}
    return [*staged, *(entry for entry in entries if entry.stage)], intended


def _objects_to_pin(repository: Repository, uncommitted: UncommittedState) -> set[str]:
    """Return the objects that a state needs. Blobs go in one tree, so that a large `git add` costs one ref."""
    names = {entry.blob.encode() for entry in uncommitted.staged if entry.mode not in (0, GITLINK)}
    if uncommitted.intended:  # such an entry names the empty blob, and `git write-tree` looks for it
        names.add(blobs.identify(b"", repository.algorithm).encode())
    names.update(*map(OBJECT_NAME.findall, uncommitted.files.values()))
    found = packs.kinds(repository.with_job_objects, (name.decode() for name in names))
    if new := found.keys() - repository.pinned:
        repository.copy_objects(new)
        packs.require_whole(repository.job.repo, new)
    needs = {name for name, kind in found.items() if kind != "blob"}
    listing = "".join(f"100644 blob {name}\t{name}\n" for name, kind in found.items() if kind == "blob")
    if listing:
        needs.add(repository.git("mktree", input=listing.encode()).decode().strip())
    return needs


def operation_files(git_dir: bytes, *, blank_branch: bool = True) -> dict[bytes, bytes]:
    """Read the files of the merge, rebase or pick that is in progress."""
    top = git_dir + b"/"
    names = sorted(OPERATION.intersection(os.listdir(top)))
    if any(rebase in names for rebase in REBASES):
        names += BESIDE_REBASE
    found: dict[bytes, bytes] = {}
    for name in names:
        if (content := read_if_exists(top + name)) is not None:
            # The branch being rebased is left out: after a restore it is the job's own, also in a fork.
            found[name] = b"" if blank_branch and name.endswith(b"/head-name") else content
        elif is_folder(top + name):
            with suppress(FileNotFoundError, NotADirectoryError):
                names += [name + b"/" + child for child in os.listdir(top + name)]
    return found


def end_operation(git_dir: bytes) -> None:
    """Forget the merge, rebase or pick that is in progress."""
    for name in OPERATION | {b"refs/rewritten"}:
        path = git_dir + b"/" + name
        with suppress(FileNotFoundError, NotADirectoryError):
            if os.path.isdir(path):
                shutil.rmtree(path)
            else:
                os.unlink(path)


def require_objects(repository: Repository, state: GitState) -> None:
    """Pin what a state needs, which also shows, before anything is changed, that it is all there."""
    try:
        repository.pin((state.head, *state.pins))
    except GitError as error:
        raise WorkspaceError(
            f"the repository lacks an object of that checkpoint ({error}): fetch it, or choose another step"
        ) from error


def apply(repository: Repository, head: str, uncommitted: UncommittedState, left_out: set[bytes]) -> None:
    """Make git's state this one. The files are in place already, but for those that are `left_out` as sparse."""
    end_operation(repository.git_dir)
    with repository.replacing_index(head) as index:
        index.git("read-tree", "--reset", "-i", "--no-sparse-checkout", head)
        index.put(sorted(uncommitted.staged, key=lambda entry: entry.mode != 0))
        if left_out:
            present = left_out.intersection(entry.path for entry in index.entries() if not entry.stage)
            index.git("update-index", "--skip-worktree", "-z", "--stdin", paths=present)
        if uncommitted.intended:
            _add_intended(repository, index, uncommitted.intended)
        with suppress(GitError):  # only git's stat cache, which a failing filter may keep it from filling
            index.git("update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh")
    files, tip, detach_at = dict(uncommitted.files), head, None
    for rebase in REBASES:
        if rebase + b"/head-name" in files:
            # A rebase works on a detached HEAD, and ends by moving the branch from where it began.
            files[rebase + b"/head-name"] = os.fsencode(repository.branch) + b"\n"
            tip, detach_at = files.get(rebase + b"/orig-head", b"").decode().strip() or head, head
    repository.move_head(tip, "restore", detach_at)
    for name, content in files.items():
        repository.own.write(name, content)


def _add_intended(repository: Repository, index: Index, intended: dict[bytes, int]) -> None:
    """Make intent-to-add entries.

    Only `git add -N` makes one, and only from a file. The real files may have changed since, so it gets stand-
    ins.
    """
    with tempfile.TemporaryDirectory() as stand_ins:
        for path, mode in intended.items():
            name = os.path.join(os.fsencode(stand_ins), path)
            os.makedirs(os.path.dirname(name), exist_ok=True)
            if mode == SYMLINK:
                os.symlink(b"nowhere", name)
            elif mode == GITLINK:
                write(name + b"/.git", b"gitdir: " + repository.common_dir)
            else:
                write(name, b"")
                os.chmod(name, stat.S_IMODE(mode))
        command = ("add", "-N", "-f", "--pathspec-from-file=-", "--pathspec-file-nul")
        index.with_root(os.fsencode(stand_ins)).git(*command, paths=intended)
