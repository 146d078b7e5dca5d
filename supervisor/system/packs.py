"""Moves git objects between repositories: from a job's own, to and from a remote worker, or in a bundle."""

import os
from collections.abc import Iterable
from typing import IO

from .git import Where, git, stream

UNPACK_LIMIT = 100  # as in git: fewer objects than this are stored loose, or packs would pile up


def kinds(repo: Where, names: Iterable[str]) -> dict[str, str]:
    """Return the id and the type of each named object that the repository has."""
    if not (listing := "".join(f"{name}\n" for name in names).encode()):
        return {}
    check = ("cat-file", "--buffer", "--batch-check=%(objectname) %(objecttype)")
    lines = git(repo, *check, input=listing, env={"GIT_NO_LAZY_FETCH": "1"}).decode().splitlines()
    found = (line.rpartition(" ") for line in lines)
    return {name: kind for name, _, kind in found if kind in ("commit", "tree", "blob", "tag")}


def present(repo: Where, objects: Iterable[str]) -> set[str]:
    """Return those of the objects that the repository has."""
    return set(kinds(repo, objects))


def write(repo: Where, wanted: Iterable[str], had: Iterable[str], file: IO[bytes], *options: str) -> None:
    """Pack all that `wanted` needs, but for what a repository with `had` has already."""
    lines = [*wanted, *(f"^{name}" for name in present(repo, had))]
    revisions = "".join(f"{line}\n" for line in lines).encode()
    command = ("pack-objects", "--revs", "--stdout", "--delta-base-offset", *options)
    stream(repo, *command, input=revisions, output=file)


def read(repo: Where, file: IO[bytes]) -> None:
    """Add to the repository the pack that begins at the file's position."""
    stream(repo, "index-pack", "--stdin", input=file)


def receive(repo: Where, file: IO[bytes]) -> None:
    """Add a job's new objects to the repository, from a file that holds nothing but their pack."""
    file.seek(0)
    count = int.from_bytes(os.pread(file.fileno(), 4, 8))
    if count >= UNPACK_LIMIT:
        read(repo, file)
    elif count:
        stream(repo, "unpack-objects", "-q", input=file)


def require_whole(repo: Where, objects: Iterable[str]) -> None:
    """Raise GitError if an object lacks a parent or a file: a ref to it would break `git log --all` and `git gc`."""
    names = "".join(f"{name}\n" for name in objects).encode()
    git(repo, "rev-list", "--objects", "--quiet", "--stdin", "--not", "--all", input=names)
