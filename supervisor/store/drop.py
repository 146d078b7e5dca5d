"""Works out from the checkpoints what a drop does to the files. It changes nothing."""

import stat
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from ..core.change import as_in_git
from ..core.checkpoint import GITLINK, Change, Entry, File, path_bytes, path_text
from ..core.drop import Edits, without_hunk
from ..protocol.dropping import HunkRange, Unwanted
from ..protocol.text import headline
from ..protocol.types import Refusal
from ..system import blobs, trees
from . import diffs, interdiff
from .change import change_at
from .reader import Reader

Files = Mapping[str, Entry]


def edits(reader: Reader, job: int, unwanted: Unwanted, at: int) -> Edits:
    """What takes it out of the files as they are at a step."""
    reader.require_checkpoints(job)
    if unwanted.step is not None:
        found = _without_step(reader, job, unwanted.step, unwanted.paths, at)
    elif unwanted.hunk:
        found = _without_hunk(reader, job, unwanted.hunk, reader.resolve(job, unwanted.shown_at))
    else:
        found = _without_files(reader, job, unwanted.paths, at)
    if unwanted.shown_at is not None:
        moved_on = {each.path for each in reader.changes(job, reader.resolve(job, unwanted.shown_at), at)}
        if stale := [each.path for each in found.changes if each.path in moved_on]:
            raise Refusal(
                f"{_listed(stale)} has changed since you saw it, so nothing is dropped. Look again."
            )
    if not found.changes and not found.conflicts:
        raise Refusal(f"There is nothing to drop: {found.subject} is no longer in the files.")
    return found


def step_changes(reader: Reader, job: int, number: int, paths: Sequence[str]) -> list[Change]:
    """What a step did to the files, or to some of them, if it is a step that can be dropped."""
    step = reader.step(job, reader.resolve(job, number))
    if step.undone:
        raise Refusal(f"A rewind has undone step {number} already.")
    if step.subkind == "rewind":
        raise Refusal(f"Step {number} is a rewind. `outlast rewind {job} {number - 1}` takes that back.")
    sql = "SELECT 1 FROM changes WHERE job = ? AND step = ? AND made_by IN ('base', 'merge')"
    if number == 0 or reader.db.execute(sql, (job, number)).fetchone():
        raise Refusal(f"Step {number} brought in what the job builds on, which is not the job's own change.")
    # A file that came under an ignore rule, or out from under one, was not itself changed.
    made = [each for each in reader.changes(job, number - 1, number) if not {"ignored", "kept"} & {*each[1:]}]
    if not made:
        raise Refusal(
            f"Step {number} changed no file that checkpoints hold. `outlast trace {job}` shows the steps that did."
        )
    return _chosen(reader, job, made, paths, f"Step {number}") if paths else made


def _without_step(reader: Reader, job: int, number: int, paths: Sequence[str], at: int) -> Edits:
    """A three-way merge, as `git revert` makes, so it follows a file that was renamed later."""
    made = step_changes(reader, job, number, paths)
    later = {each.path: each for each in reader.changes(job, number, at)}
    then: dict[str, Entry] = {each.path: each.after for each in made}
    now: dict[str, Entry] = {
        path: later[path].after if path in later else entry for path, entry in then.items()
    }
    if None in now.values():  # a file that is gone may have another name now, or a folder may have its name
        now |= {
            path: each.after
            for path, each in later.items()
            if not each.before and isinstance(each.after, File)
        }
    earlier: dict[str, Entry] = {each.path: each.before for each in made}
    merged = trees.merge(*(_tree(reader, job, side) for side in (then, now, earlier)))
    subject = f"step {number}'s change" + (f" to {_listed(paths)}" if paths else "")
    if merged.conflicts:
        return Edits(subject, conflicts=[path_text(path) for path in merged.conflicts])
    found = _edits_to(reader, job, subject, now, merged.tree, earlier)
    overlapped = f"Calls overlapped at step {number}, so some of that change may have been another call's."
    return replace(found, notices=[overlapped]) if reader.step(job, number).shared else found


def _without_files(reader: Reader, job: int, paths: Sequence[str], at: int) -> Edits:
    change = change_at(reader, job, at)
    if left_out := next((each for each in change.left_out if each.path in paths), None):
        raise Refusal(f"{left_out} is in no checkpoint, and does not land. Change it in the worktree.")
    chosen = _chosen(reader, job, change.files, paths, f"Job {job}")
    wanted: dict[str, Entry] = {each.path: each.before for each in chosen}
    if (
        change.base == reader.row(job).base
    ):  # a file that the job took uncommitted goes back to how it took it
        wanted |= {each.path: each.after for each in change.users_own if each.path in wanted}
    now = _recorded(reader, job, at, {each.path: each.after for each in chosen})
    _require_covered(now)
    return _edits_to(reader, job, f"the change to {_listed(paths)}", now, _tree(reader, job, wanted), wanted)


def _without_hunk(reader: Reader, job: int, hunk: HunkRange, shown_at: int) -> Edits:
    change = change_at(reader, job, shown_at)
    shown = change.files
    if hunk.since is not None:
        shown = interdiff.between(
            reader, job, change_at(reader, job, reader.resolve(job, hunk.since)), change
        )
    by_path, path = {each.path: each for each in shown}, hunk.path
    if path not in by_path:
        raise Refusal(f"Job {job} has not changed {path}. Look at the change again.")
    _, old, new = by_path[path]
    if old is None and (old_name := _renames(reader, job, shown).get(path)):
        old = by_path[old_name].before
    key, now = path_bytes(path), _recorded(reader, job, shown_at, {path: new})
    if as_in_git(now[path]) != as_in_git(new):
        raise Refusal(
            f"{path} is not in the worktree as it is shown, so nothing is dropped. Change it there."
        )
    wanted = _tree(reader, job, {path: old})
    current = _tree(reader, job, {path: new})
    # A file that was added, deleted or turned into a link has no smaller part to drop.
    if wanted and current and stat.S_IFMT(wanted[key][0]) == stat.S_IFMT(current[key][0]):
        wanted = {key: (current[key][0], without_hunk(wanted[key][1], current[key][1], hunk))}
    subject = f"the hunk at {path}:{max(hunk.new_start, 1)}"
    return _edits_to(reader, job, subject, now, wanted, {path: old})


def _recorded(reader: Reader, job: int, at: int, files: Files) -> Files:
    """What really stands at these paths. A change has a large file's commit, and nothing for an ignored one."""
    checkpoint = reader.checkpoint(job, at)
    return {path: checkpoint.paths.get(path, entry) if checkpoint else entry for path, entry in files.items()}


def _chosen(
    reader: Reader, job: int, changes: Sequence[Change], paths: Sequence[str], who: str
) -> list[Change]:
    """The changes to these files and in these folders. Either name of a renamed file stands for both."""
    names: set[str] = set()
    for path in paths:
        inside = {each.path for each in changes if not path or f"{each.path}/".startswith(f"{path}/")}
        if not inside:
            raise Refusal(f"{who} has not changed {path}. `outlast diff {job} --stat` lists the job's files.")
        names |= inside
    if any(each.path in names and None in each for each in changes):
        for pair in _renames(reader, job, changes).items():
            names |= set(pair) if names.intersection(pair) else set()
    chosen = [each for each in changes if each.path in names]
    _require_room(chosen, [each for each in changes if each.path not in names])
    return chosen


def _require_room(chosen: Sequence[Change], kept: Sequence[Change]) -> None:
    """A file cannot come back where the rest of the change has a folder, nor the reverse."""
    returning = [each.path for each in chosen if each.after is None]
    for added in (each.path for each in kept if each.before is None):
        for path in returning:
            if added.startswith(f"{path}/") or path.startswith(f"{added}/"):
                raise Refusal(f"{added} is in the way of {path}. Drop both.")


def _renames(reader: Reader, job: int, changes: Iterable[Change]) -> dict[str, str]:
    deleted: dict[str, Entry] = {path: old for path, old, new in changes if new is None and _is_file(old)}
    added: dict[str, Entry] = {path: new for path, old, new in changes if old is None and _is_file(new)}
    if not deleted or not added:
        return {}
    found = trees.renames(_tree(reader, job, deleted), _tree(reader, job, added))
    return {path_text(new): path_text(old) for new, old in found.items()}


def _edits_to(
    reader: Reader, job: int, subject: str, now: Files, wanted: trees.Tree, earlier: Files
) -> Edits:
    """From the files `now` to the `wanted` ones. Git knows two modes, so a whole one comes from `now` or `earlier`."""
    algorithm = blobs.algorithm_of(reader.row(job).base)
    after: dict[str, Entry] = dict.fromkeys(now)
    contents: dict[str, bytes] = {}
    for name, (git_mode, content) in wanted.items():
        path, blob = path_text(name), blobs.identify(content, algorithm)
        known = [each for each in (earlier.get(path), now.get(path)) if isinstance(each, File)]
        after[path] = File(next((each.mode for each in known if _git_mode(each) == git_mode), git_mode), blob)
        contents[blob] = content
    changes = [
        Change(path, now.get(path), entry) for path, entry in sorted(after.items()) if entry != now.get(path)
    ]
    written = {each.after.blob for each in changes if isinstance(each.after, File)}
    unstored = (blob for blob in written if blob in reader.derived_blobs or not reader.blob(blob))
    return Edits(subject, changes, {blob: contents[blob] for blob in unstored})


def _tree(reader: Reader, job: int, files: Files) -> trees.Tree:
    _require_covered(files)
    present = {path: entry for path, entry in files.items() if isinstance(entry, File)}
    contents = dict(diffs.contents(reader, job, {entry.blob for entry in present.values()}))
    return {path_bytes(path): (_git_mode(entry), contents[entry.blob]) for path, entry in present.items()}


def _require_covered(files: Files) -> None:
    for path, entry in files.items():
        if entry is not None and not _is_file(entry):
            why = entry if isinstance(entry, str) else "a submodule"
            raise Refusal(
                f"{path} is not checkpointed ({why}), so nothing is dropped. Change it in the worktree."
            )


def _is_file(entry: Entry) -> bool:
    return isinstance(entry, File) and entry.mode != GITLINK


def _git_mode(entry: File) -> int:
    in_git = as_in_git(entry)
    assert isinstance(in_git, File)
    return in_git.mode


def _listed(paths: Iterable[str]) -> str:
    return headline(", ".join(path or "every file" for path in paths), 100)
