"""How one change differs from another: a job's from its earlier self, or from another job's."""

from .change import JobChange, as_in_git
from .checkpoint import Change


def between(earlier: JobChange, later: JobChange) -> list[Change]:
    """Only files that one of the two changes counts, so a base that has moved brings in no other."""
    then = {each.path: each for each in earlier.files}
    now = {each.path: each for each in later.files}
    found: list[Change] = []
    for path in sorted(then.keys() | now.keys()):
        before = then[path].after if path in then else now[path].before
        after = now[path].after if path in now else then[path].before
        if as_in_git(before) != as_in_git(after):
            found.append(Change(path, before, after))
    return found
