"""Comments on lines: how an agent is told them, and how they are picked out of a reviewer's report."""

import posixpath
import re
from collections.abc import Callable, Sequence

from ..protocol.review import LineComment
from ..protocol.text import count, middle_cut
from .brief_budget import fenced

LONGEST_QUOTE = 3_000  # bytes of code, with one comment

# `src/a.py:12: text`, also as the item of a list, or with the place in backticks or bold.
_FINDING = re.compile(
    r"(?:[-*]\s+|\d+[.)]\s+)?[`*]*(?P<path>[^\s`*:][^`*:]*):(?P<first>\d{1,9})(?:-(?P<last>\d{1,9}))?"
    r"[`*]*\s*[:\u2013\u2014-]?[`*]*\s+(?P<text>\S.*)"
)


def as_feedback(comments: Sequence[LineComment], summary: str | None) -> str:
    """One message, in which each comment has its place and its code."""
    parts = [summary] if summary else []
    if comments:
        parts.append(f"{count(len(comments), 'comment')} on the change, with the code as it was read:")
    return "\n\n".join([*parts, *map(_with_code, comments)])


def in_report(summary: str, lines_of: Callable[[str], Sequence[str]]) -> tuple[list[LineComment], str]:
    """The findings that name lines which exist, and the rest of the summary. An indented line continues a finding."""
    found: list[tuple[re.Match[str], list[str], Sequence[str]]] = []
    rest: list[str] = []
    continues = False
    for row in summary.split("\n"):
        match = _FINDING.fullmatch(row.strip())
        lines = lines_of(path) if match and (path := _path(match)) else ()
        if match and 1 <= int(match["first"]) <= len(lines):
            found.append((match, [match["text"]], lines))
            continues = True
        elif continues and row[:1].isspace() and row.strip():
            found[-1][1].append(row.strip())
        else:
            rest.append(row)
            continues = False
    return [_comment(*each) for each in found], "\n".join(rest).strip()


def _path(match: re.Match[str]) -> str:
    """Empty unless it is one from the repository's top."""
    path = posixpath.normpath(match["path"])
    return "" if path.startswith(("/", "../")) else path


def _comment(match: re.Match[str], text: list[str], lines: Sequence[str]) -> LineComment:
    first = int(match["first"])
    last = min(max(int(match["last"] or 0), first), len(lines))
    path, code = _path(match), "\n".join(lines[first - 1 : last])
    return LineComment(path=path, first=first, last=last, code=code, text="\n".join(text))


def _with_code(comment: LineComment) -> str:
    place = f"{comment.place} (removed lines, by their old numbers)" if comment.removed else comment.place
    quote = [fenced(middle_cut(comment.code, LONGEST_QUOTE))] if comment.code.strip() else []
    return "\n".join([place, *quote, comment.text])
