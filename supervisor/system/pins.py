"""A job's pin: the one ref in the user's repository that keeps `git gc` from the objects of its checkpoints.

It names a commit whose message lists those objects. Its parents lead to the commits, and its tree holds
the rest. An archived pin is that same commit in a pack with a `.keep` file, which no ref or log shows.
"""

import fcntl
import os
import tempfile
from collections.abc import Generator, Iterable
from contextlib import contextmanager, suppress
from pathlib import Path

from . import packs
from .git import IDENTITY, Folder, GitError, common_folder, git, stream

MAIN_BRANCHES = ("main", "master")


def owners(repo: Folder) -> set[str]:
    """Return the uids of the jobs that have a pin in a repository."""
    refs = git(repo, "for-each-ref", "--format=%(refname)", "refs/outlast/*/*").decode().split()
    archived = _archives(Path(os.fsdecode(common_folder(repo))))
    return {ref.split("/")[2] for ref in refs} | set(archived.values())


def _archives(common_dir: Path) -> dict[Path, str]:
    """Return the `.keep` file of each archived pin, with its job's uid."""
    found: dict[Path, str] = {}
    for keep in (common_dir / "objects/pack").glob("*.keep"):
        with suppress(FileNotFoundError):  # a fetch makes one for a moment
            words = keep.read_text(errors="replace").split()
            if len(words) == 3 and words[0] == "outlast":
                found[keep] = words[1]
    return found


class Pin:
    def __init__(self, repo: Folder, uid: str) -> None:
        self._repo, self._uid = repo, uid
        self._common_dir = Path(os.fsdecode(common_folder(repo)))
        self._prefix = f"refs/outlast/{uid}/"  # release 0.2 had a ref for each object here
        self._ref = self._prefix + "pin"

    def objects(self) -> set[str]:
        """Return the objects that are held, whether or not the pin is archived."""
        return self._held_by(self._refs())

    def _held_by(self, refs: dict[str, str]) -> set[str]:
        held = {name for ref, name in refs.items() if ref != self._ref}
        commits = [name for ref, name in refs.items() if ref == self._ref]
        commits += [keep.read_text().split()[-1] for keep in self._keep_files()]
        if commits:
            listing = ("rev-list", "--no-walk", "--ignore-missing", "--no-commit-header", "--format=%b")
            held.update(git(self._repo, *listing, *commits, "--").decode().split())
        return held

    def add(self, objects: Iterable[str]) -> None:
        """Hold more objects, under the ref. Raises GitError if the repository lacks one of them."""
        with self._locked():
            self._write(set(objects))

    def archive(self) -> None:
        """Replace the ref by a kept pack of what the pin needs and the main branch does not have."""
        with self._locked():
            if not (refs := self._refs()):
                return
            outdated = self._keep_files()
            commit = refs[self._ref] if refs.keys() == {self._ref} and not outdated else self._write(set())
            mark = f"outlast {self._uid} {commit}"
            with tempfile.TemporaryFile(dir=self._common_dir / "objects", buffering=0) as pack:
                packs.write(self._repo, [commit], self._lasting_commits(), pack, "--missing=allow-any")
                pack.seek(0)
                stream(self._repo, "index-pack", "--stdin", f"--keep={mark}", input=pack)
            for keep in outdated:
                if keep.read_text().strip() != mark:
                    keep.unlink()
            self._delete_refs(self._refs())

    def remove(self) -> None:
        """Let go of everything. An archive's pack stays for `git gc`, since branches may need what is in it."""
        with self._locked():
            self._delete_refs(self._refs())
            for keep in self._keep_files():
                keep.unlink()

    def _write(self, new: set[str]) -> str:
        """Make the ref hold these objects and those that it held, and return its commit."""
        refs = self._refs()
        held = new | self._held_by(refs)
        kinds = packs.kinds(self._repo, [*held, *(name + "^{}" for name in held)])
        if missing := new - kinds.keys():
            raise GitError(f"there is no object {min(missing)}")
        modes = {"blob": "100644", "tree": "040000"}
        entries = [f"{modes[kind]} {kind} {name}\t{name}\n" for name, kind in kinds.items() if kind in modes]
        tree = git(self._repo, "mktree", input="".join(entries).encode()).decode().strip()
        commits = sorted(name for name, kind in kinds.items() if kind == "commit")
        if len(commits) > 1:
            commits = git(self._repo, "merge-base", "--independent", *commits).decode().split()
        parents = [word for commit in commits for word in ("-p", commit)]
        message = f"Outlast keeps these objects for job {self._uid}\n\n" + "\n".join(sorted(held)) + "\n"
        made = git(self._repo, "commit-tree", tree, *parents, input=message.encode(), env=IDENTITY)
        commit = made.decode().strip()
        git(self._repo, "update-ref", self._ref, commit)
        self._delete_refs(refs.keys() - {self._ref})
        return commit

    def _lasting_commits(self) -> list[str]:
        """Return the tips of the history that nobody is expected to rewrite: a remote's, if there is one."""
        remote = [f"refs/remotes/*/{name}" for name in ("HEAD", *MAIN_BRANCHES)]
        local = [f"refs/heads/{name}" for name in MAIN_BRANCHES]
        for patterns in (remote, local, ["refs/heads"]):
            if tips := git(self._repo, "for-each-ref", "--format=%(objectname)", *patterns).decode().split():
                return tips
        return []

    def _refs(self) -> dict[str, str]:
        words = git(self._repo, "for-each-ref", "--format=%(refname) %(objectname)", self._prefix).split()
        return {ref.decode(): name.decode() for ref, name in zip(words[::2], words[1::2], strict=True)}

    def _delete_refs(self, refs: Iterable[str]) -> None:
        if commands := "".join(f"delete {ref}\n" for ref in refs):
            git(self._repo, "update-ref", "--stdin", input=commands.encode())

    def _keep_files(self) -> list[Path]:
        return [keep for keep, uid in _archives(self._common_dir).items() if uid == self._uid]

    @contextmanager
    def _locked(self) -> Generator[None]:
        """Keep out the other processes that write pins. The lock needs no file, and ends with its process."""
        folder = os.open(self._common_dir / "objects", os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)
            for left_by_killed_git in (self._common_dir / self._prefix).glob("*.lock"):
                left_by_killed_git.unlink()
            yield
        finally:
            os.close(folder)
