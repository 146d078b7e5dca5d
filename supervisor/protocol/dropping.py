"""What `drop` is to take out of a job's change. It is part of a stored operation, so add to it and never change it."""

from .frozen import frozen


@frozen(kw_only=True)
class HunkRange:
    """One hunk of a diff, by the four numbers of its `@@` line."""

    path: str  # on the new side
    old_start: int
    old_lines: int
    new_start: int
    new_lines: int
    since: int | None = None  # the old side is the job's change at this step. None is the change's base


@frozen(kw_only=True)
class Unwanted:
    """A step's change, the change to some files, a step's change to some files, or one hunk."""

    step: int | None = None
    paths: tuple[str, ...] = ()  # of files or folders, from the repository's top
    hunk: HunkRange | None = None
    shown_at: int | None = (
        None  # the step at which the person saw it. The files must still be as they were then
    )
