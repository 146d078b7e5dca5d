"""The stash, branches and tags that a job made beside its own branch. They lie only in its git folder."""

import os
import tempfile
from pathlib import Path
from typing import NamedTuple

from ..core.checkpoint import JobPaths
from ..protocol.text import digest
from ..system import packs
from ..system.git import git
from ..system.job_git import trusted_git_folder
from .files import read_if_exists
from .folders import files_under
from .git_folder import OBJECT_ID, GitFolder, parse_refs
from .repository import Repository

KEPT = (b"refs/heads/", b"refs/tags/", b"refs/notes/")


class SideRefs(NamedTuple):
    repository: Repository
    tips: dict[bytes, str]  # by ref. Stash entries are refs/stash-0 and so on

    @property
    def names(self) -> list[bytes]:
        return [b"/".join(ref.split(b"/")[2:]) or ref.removeprefix(b"refs/") for ref in self.tips]

    def write_bundle(self, folder: Path) -> Path:
        """Write a file that `git fetch` reads. It is named by its refs, so a later one replaces no earlier one."""
        repository, base = self.repository, self.repository.base
        header = f"# v3 git bundle\n@object-format={repository.algorithm}\n-{base} base\n".encode()
        header += b"".join(b"%s %s\n" % (tip.encode(), ref) for ref, tip in self.tips.items())
        folder.mkdir(parents=True, exist_ok=True)
        bundle = folder / f"refs-{digest(ascii(self.tips))[:8]}.gitbundle"
        with tempfile.NamedTemporaryFile(dir=folder, buffering=0) as draft:
            draft.write(header + b"\n")
            packs.write(repository.with_job_objects, self.tips.values(), [base], draft, "--missing=allow-any")
            os.fsync(draft)
            bundle.unlink(missing_ok=True)
            bundle.hardlink_to(draft.name)
        return bundle


def find(job: JobPaths) -> SideRefs | None:
    """Return those that hold something which neither the job's branch nor the user's repository has.

    Most jobs make none, and then no git runs.
    """
    own = GitFolder(os.fsencode(job.git_folder))
    if not own.exists() or not (made := _made_by_job(own, job)):
        return None
    repository = Repository(job)
    where, tip = repository.with_job_objects, own.resolve(os.fsencode(repository.branch))
    kinds = packs.kinds(where, made.values())
    revisions = "".join(f"{name}\n" for name in [*kinds, f"^{tip or repository.base}"])
    elsewhere = ("--not", "--branches", "--remotes", "--tags")
    listed = git(where, "rev-list", "--ignore-missing", "--stdin", *elsewhere, input=revisions.encode())
    only_here = {*listed.decode().split(), *(name for name, kind in kinds.items() if kind != "commit")}
    tips = {ref: name for ref, name in sorted(made.items()) if name in only_here}
    return SideRefs(repository, tips) if tips else None


def _made_by_job(own: GitFolder, job: JobPaths) -> dict[bytes, str]:
    users = parse_refs(read_if_exists(trusted_git_folder(job.folder) + b"/followed-refs") or b"")
    changed = {ref for ref, name in own.packed_refs().items() if users.get(ref) != name}
    refs = {*changed, *files_under(own.path + b"/", b"refs")} - {os.fsencode(f"refs/heads/{job.branch}")}
    made = {ref: name for ref in refs if ref.startswith(KEPT) and (name := own.resolve(ref))}
    # A line of the log begins with the id before and the id after, and the newest entry is the last.
    for number, line in enumerate(reversed((own.read(b"logs/refs/stash") or b"").splitlines())):
        if entry := OBJECT_ID.match(line.partition(b" ")[2]):
            made[b"refs/stash-%d" % number] = entry[0].decode()
    return made
