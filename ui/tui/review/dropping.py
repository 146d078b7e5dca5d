"""What `X` takes out of the change: the selected lines, the hunk under the cursor, or on its heading the file."""

from ....supervisor.protocol.commands import Drop
from ....supervisor.protocol.dropping import HunkRange
from ....supervisor.protocol.review import Edit, FileDiff
from ....supervisor.protocol.text import count
from ....supervisor.protocol.types import Refusal
from .drawing import name_of
from .job_review import JobReview
from .rows import hunks_of, spanned


def drop_here(review: JobReview) -> tuple[Drop, str]:
    """The command, and what it does in words."""
    document, step = review.document, review.change.step
    file, row = document.section.file, document.row
    in_whole = next((each for each in review.change.whole if each.path == file.path), None)
    is_whole_file = in_whole and in_whole.kind == file.kind and file.kind in ("added", "deleted")
    if document.anchor is not None and any(each.hunk is not None for each in document.selected_lines):
        edit = spanned(document.selected_lines)
    elif row.hunk is not None and not is_whole_file:
        edits = hunks_of(file.edits)[row.hunk]
        edit = Edit(
            range(edits[0].old.start, edits[-1].old.stop), range(edits[0].new.start, edits[-1].new.stop)
        )
    elif in_whole and (row.kind == "file" or is_whole_file):
        return Drop(
            job=review.job, paths=(file.path,), shown_at=step
        ), f"All of the job's change to {name_of(file)} goes."
    else:
        raise Refusal("Nothing changed here. X drops a changed line's hunk, or on its heading a whole file.")
    since = review.change.reviewed_at if review.since_review else None
    hunk = HunkRange(
        path=file.path,
        old_start=_start(edit.old),
        old_lines=len(edit.old),
        new_start=_start(edit.new),
        new_lines=len(edit.new),
        since=since,
    )
    return Drop(job=review.job, hunk=hunk, shown_at=step), _in_words(
        file, edit, since_review=since is not None
    )


def _start(lines: range) -> int:
    """As in git's `@@` line, a side without lines names the one before."""
    return lines.start + 1 if lines else lines.start


def _in_words(file: FileDiff, edit: Edit, *, since_review: bool) -> str:
    first, last = edit.new.start + 1, edit.new.stop
    if not edit.new:
        return f"{name_of(file)} gets back {count(len(edit.old), 'removed line')}, at line {first}."
    lines = f"Line {first}" if first == last else f"Lines {first}-{last}"
    fate = "deleted" if not edit.old else f"put back as {'you reviewed it' if since_review else 'it was'}"
    return f"{lines} of {name_of(file)} will be {fate}."
