"""How one change differs from another, less what a move of the base has brought in."""

from collections.abc import Mapping
from dataclasses import replace

from ..core import interdiff
from ..core.change import JobChange, as_in_git
from ..core.checkpoint import GITLINK, Change, Entry, File, path_bytes, path_text
from ..system import blobs, trees
from . import diffs
from .change import differences
from .reader import Reader

Files = Mapping[str, Entry]


def between(reader: Reader, job: int, earlier: JobChange, later: JobChange) -> list[Change]:
    """`later` is a change of this job's. Only this reader can show the result, which may name derived blobs."""
    if earlier.base != later.base:
        reader.require_checkpoints(job)
        earlier = _rebased(reader, job, earlier, later)
    return interdiff.between(earlier, later)


def _rebased(reader: Reader, job: int, earlier: JobChange, later: JobChange) -> JobChange:
    """The earlier change as it would be on the later one's base."""
    own = {each.path: each for each in earlier.files}
    in_base = differences(reader.row(job).repo, earlier.base, later.base)
    moved = {each.path: each for each in in_base if each.path in own}
    if not moved:
        return earlier
    # On either side, a file that was added or deleted may be one half of a rename.
    if any(each.after is None for each in moved.values()):
        moved |= {each.path: each for each in in_base if each.before is None}
    sides = {path: each for path, each in own.items() if None in each} | moved
    old: Files = {path: each.before for path, each in sides.items()}
    new: Files = {path: moved[path].after if path in moved else old[path] for path in sides}
    ours: Files = {path: own[path].after if path in own else old[path] for path in sides}
    merged = _merged(reader, job, old, ours, new)
    files = own | {path: Change(path, new[path], after) for path, after in merged.items()}
    return replace(earlier, base=later.base, files=tuple(sorted(files.values())))


def _merged(reader: Reader, job: int, old: Files, ours: Files, new: Files) -> Files:
    """Where lines conflict it has both sides, so a resolution shows as what it drops and what it adds."""
    links = {path for side in (old, ours, new) for path, entry in side.items() if _is_link(entry)}
    paths = old.keys() - links
    base, mine, theirs = (
        _tree(reader, job, {path: side[path] for path in paths}) for side in (old, ours, new)
    )
    # Git's filters may write a file with CRLF that a commit has with LF.
    crlf = {name for name, (_, text) in mine.items() if text.count(b"\n") == text.count(b"\r\n") > 0}
    crlf -= {name for side in (base, theirs) for name, (_, text) in side.items() if b"\r" in text}
    result = trees.merge(_with_crlf(base, crlf), mine, _with_crlf(theirs, crlf), keep_both=True)
    algorithm, merged = blobs.algorithm_of(reader.row(job).base), dict[str, Entry].fromkeys(paths)
    for name, (mode, content) in result.tree.items():
        if (path := path_text(name)) in paths:
            blob = blobs.identify(content, algorithm)
            reader.derived_blobs[blob] = blobs.pack(content)
            merged[path] = File(mode, blob)
    return merged


def _tree(reader: Reader, job: int, files: Files) -> trees.Tree:
    present = {path: each for path, entry in files.items() if isinstance(each := as_in_git(entry), File)}
    contents = dict(diffs.contents(reader, job, {each.blob for each in present.values()}))
    return {path_bytes(path): (each.mode, contents[each.blob]) for path, each in present.items()}


def _with_crlf(tree: trees.Tree, names: set[bytes]) -> trees.Tree:
    return {
        name: (mode, text.replace(b"\n", b"\r\n") if name in names else text)
        for name, (mode, text) in tree.items()
    }


def _is_link(entry: Entry) -> bool:
    return isinstance(entry, File) and entry.mode == GITLINK
