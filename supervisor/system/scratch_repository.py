"""A bare repository for one diff. Its files are written here, which saves six runs of git."""

import hashlib
import zlib
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from .git import git

CONFIG = """[core]
repositoryFormatVersion = 1
bare = true
quotePath = false
precomposeUnicode = true
[extensions]
objectFormat = {}
"""
FOLDER_MODE = 0o40000


class ScratchRepository:
    def __init__(self, folder: Path, lender: str, algorithm: str) -> None:
        """It borrows the objects of the repository `lender`."""
        self._objects, self._algorithm = folder / "objects", algorithm
        (folder / "refs").mkdir()
        (folder / "HEAD").write_text("ref: refs/heads/main\n")
        (folder / "config").write_text(CONFIG.format(algorithm))
        (self._objects / "info").mkdir(parents=True)
        borrowed = git(lender, "rev-parse", "--path-format=absolute", "--git-path", "objects")
        (self._objects / "info/alternates").write_bytes(borrowed)

    def add_object(self, object_id: str, packed: bytes) -> None:
        (self._objects / object_id[:2]).mkdir(exist_ok=True)
        (self._objects / object_id[:2] / object_id[2:]).write_bytes(packed)

    def add_tree(self, files: Iterable[tuple[bytes, int, str]]) -> str:
        """Of paths, each with its mode and blob. Returns the tree's id."""
        # Each folder's entries, by what git sorts them by: the name, and after a folder's a slash.
        folders = defaultdict[bytes, dict[bytes, bytes]](dict)
        for path, mode, blob in files:
            folder, _, name = path.rpartition(b"/")
            folders[folder][name] = _entry(mode, name, blob)
            while folder and (folder := folder.rpartition(b"/")[0]) not in folders:
                folders[folder] = {}
        for path in sorted(filter(None, folders), reverse=True):  # each before the one that holds it
            folder, _, name = path.rpartition(b"/")
            folders[folder][name + b"/"] = _entry(FOLDER_MODE, name, self._add_folder(folders[path]))
        return self._add_folder(folders[b""])

    def _add_folder(self, entries: dict[bytes, bytes]) -> str:
        body = b"".join(entries[name] for name in sorted(entries))
        content = b"tree %d\0%s" % (len(body), body)
        tree = hashlib.new(self._algorithm, content).hexdigest()
        self.add_object(tree, zlib.compress(content, 1))
        return tree


def _entry(mode: int, name: bytes, object_id: str) -> bytes:
    return b"%o %s\0%s" % (mode, name, bytes.fromhex(object_id))
