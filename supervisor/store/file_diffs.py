"""A change as files of lines, for a reader who scrolls, unfolds and comments. Git says which lines differ."""

import posixpath
import re
import stat
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from weakref import WeakValueDictionary

from ..core.checkpoint import GITLINK, Change, File, path_text
from ..core.lockfiles import LOCKFILES
from ..protocol.review import Edit, FileDiff
from ..system.masked_lines import masked_lines
from ..system.secrets import Mask
from . import diffs
from .reader import Reader

_LISTED = re.compile(rb":(\d+) (\d+) (\w+) (\w+) (?:R\d+\0([^\0]+)|(\w))\0([^\0]+)\0")
_HUNK = re.compile(rb"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)


class _Pair(NamedTuple):
    """One file of git's listing."""

    path: str
    old_path: str | None
    before: File | None
    after: File | None


# While a caller holds a file's diff, it is not read or masked again.
_held = WeakValueDictionary[tuple[str, _Pair], FileDiff]()


def file_diffs(reader: Reader, job: int, changes: Sequence[Change]) -> tuple[FileDiff, ...]:
    """By path. A rename is one file."""
    if not changes:
        return ()
    patches = dict(_patches(diffs.compare(reader, job, changes, "--raw -z --patch --unified=0")))
    uid = reader.row(job).uid
    found = {pair: held for pair in patches if (held := _held.get((uid, pair)))}
    missing = [pair for pair in patches if pair not in found]
    wanted = {
        side.blob
        for pair in missing
        for side in (pair.before, pair.after)
        if side and _has_lines(pair, patches[pair])
    }
    contents, mask = dict(diffs.contents(reader, job, wanted)), diffs.mask(reader, job)
    for pair in missing:
        found[pair] = _held[uid, pair] = _file_diff(pair, patches[pair], contents, mask)
    return tuple(found[pair] for pair in sorted(patches, key=lambda pair: pair.path))


def _patches(output: bytes) -> Iterator[tuple[_Pair, bytes]]:
    """Git lists the files, and then gives their patches in the same order."""
    listing, _, rest = output.partition(b"\0\0")
    patches = iter(rest.split(b"\ndiff --git "))
    for old_mode, new_mode, old, new, old_path, status, path in _LISTED.findall(listing + b"\0"):
        before = File(int(old_mode, 8), old.decode()) if int(old_mode, 8) else None
        after = File(int(new_mode, 8), new.decode()) if int(new_mode, 8) else None
        patch = next(patches)
        if status == b"T":  # as when a file becomes a link: git deletes the one, and adds the other
            patch += b"\n" + next(patches)
        yield _Pair(path_text(path), path_text(old_path) or None, before, after), patch


def _has_lines(pair: _Pair, patch: bytes) -> bool:
    is_submodule = any(side and side.mode == GITLINK for side in (pair.before, pair.after))
    return not is_submodule and not _is_binary(patch) and _HUNK.search(patch) is not None


def _is_binary(patch: bytes) -> bool:
    return b"\nBinary files " in patch


def _file_diff(pair: _Pair, patch: bytes, contents: dict[str, bytes], mask: Mask) -> FileDiff:
    path, old_path, before, after = pair
    has_lines = _has_lines(pair, patch)
    old, new = (contents[side.blob] if side and has_lines else b"" for side in (before, after))
    edits = tuple(map(_edit, _HUNK.findall(patch))) if has_lines else ()
    # Line ends are left in the lines, to be seen, unless they are CRLF throughout.
    if all(side.count(b"\n") == side.count(b"\r\n") for side in (old, new)):
        old, new = old.replace(b"\r\n", b"\n"), new.replace(b"\r\n", b"\n")
    if before and after and stat.S_IFMT(before.mode) != stat.S_IFMT(after.mode) and edits:
        edits = (Edit(edits[0].old, edits[-1].new),)
    remarks = [_of_mode(before, after), "binary" if _is_binary(patch) else _of_last_line(old, new)]
    return FileDiff(
        path=path,
        old_path=old_path,
        kind="renamed" if old_path else "added" if not before else "changed" if after else "deleted",
        version=f"{after.mode:o} {after.blob}" if after else "deleted",
        remark=", ".join(remark for remark in remarks if remark),
        generated=posixpath.basename(path) in LOCKFILES,
        old=masked_lines(old, mask),
        new=masked_lines(new, mask),
        edits=edits,
        added=sum(len(edit.new) for edit in edits),
        removed=sum(len(edit.old) for edit in edits),
    )


def _edit(header: tuple[bytes, bytes, bytes, bytes]) -> Edit:
    return Edit(_lines(*header[:2]), _lines(*header[2:]))


def _lines(start: bytes, count: bytes) -> range:
    """Where a side has no lines, git names the line before."""
    length = int(count or 1)
    first = int(start) - 1 if length else int(start)
    return range(first, first + length)


def _of_mode(before: File | None, after: File | None) -> str:
    if not after:
        return "submodule" if before and before.mode == GITLINK else ""
    if after.mode == GITLINK:
        return f"submodule, now at {after.blob[:10]}"
    if stat.S_ISLNK(after.mode):
        return "symbolic link"
    if before and not stat.S_ISREG(before.mode):
        return "now a plain file"
    was, now = (bool(side and side.mode & stat.S_IXUSR) for side in (before, after))
    return "" if was == now else "executable" if now else "no longer executable"


def _of_last_line(old: bytes, new: bytes) -> str:
    lacked, lacks = (side[-1:] not in (b"", b"\n") for side in (old, new))
    if not new or lacked == lacks:
        return ""
    return "no newline at the end" if lacks else "now ends with a newline"
