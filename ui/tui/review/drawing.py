"""One row of the diff, with its comments, as the lines that it takes on the screen.

Text from files and agents passes through `as_shown` or `line`, and is never read as markup.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise, zip_longest
from typing import NamedTuple

from rich.cells import cell_len, chop_cells
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from ....supervisor.protocol.review import FileDiff
from ....supervisor.protocol.text import count
from ...present.wording import joined, line
from . import words
from .palette import Palette
from .placing import ShownComment
from .rows import Row
from .section import Section
from .syntax import Span, as_shown

LONGEST = 4_000  # characters of one line that are drawn
LOOKED_BACK = 500  # lines, for the definition that a hunk is in

Painted = tuple[range, Style]


class Look(NamedTuple):
    """All that a row's picture depends on, but for the row itself."""

    width: int
    cursor: bool = False
    selected: bool = False
    needle: str = ""
    old_colours: tuple[Span, ...] = ()
    new_colours: tuple[Span, ...] = ()


def name_of(file: FileDiff) -> str:
    return f"{line(file.old_path)} → {line(file.path)}" if file.old_path else line(file.path)


def draw(section: Section, row: Row, look: Look, palette: Palette, *, comments: bool) -> list[Strip]:
    width = look.width - 1
    if row.kind == "file":
        lines = [_heading(section, look, width, palette)]
    elif row.kind == "gap":
        lines = [_gap(section.file, row, look, width, palette)]
    elif section.split:
        lines = list(_side_by_side(section.file, row, look, width, palette))
    else:
        lines = _code(section.file, row, look, width, palette, new=row.has_new)
    mark = Segment("▌" if look.cursor else "│" if look.selected else " ", palette.plain + palette.key)
    strips = [Strip([mark, *segments], look.width) for segments in lines]
    for shown in section.comments_on(row) if comments else ():
        on_right = section.split and section.is_on_new_side(shown, row)
        indent = _digits(section.file) + 4 + (look.width // 2 if on_right else 0)
        strips += _comment(shown, indent, look.width, palette, adrift=row.kind == "file")
    return strips


def _heading(section: Section, look: Look, width: int, palette: Palette) -> list[Segment]:
    file, ground = section.file, palette.cursor if look.cursor else palette.heading
    kind = {"added": "new", "deleted": "deleted", "unchanged": "not changed"}.get(file.kind)
    fold = "viewed" if section.viewed else "lockfile, folded" if file.generated else "folded"
    remarks = joined(", ", kind, file.remark, fold if section.folded else "")
    counts = [
        (f" ●{len(section.comments)}" if section.comments else "", palette.warning),
        (f" +{file.added:,}" if file.added else "", palette.sign["+"]),
        (f" -{file.removed:,}" if file.removed else "", palette.sign["-"]),
        (" ", palette.muted),
    ]
    room = width - sum(len(text) for text, _ in counts)
    mark = "✓ " if section.viewed else "▸ " if section.folded else "▾ "
    name = _end_of(name_of(file), max(room - 2 - min(len(remarks) + 2, room // 3), 1))
    left = [
        Segment(mark, ground + (palette.sign["+"] if section.viewed else palette.muted)),
        *_segments(name, ground + palette.bold, _found(name, look.needle, palette)),
        Segment(f"  {remarks}", ground + palette.muted),
    ]
    right = [Segment(text, ground + style) for text, style in counts]
    return _fit([*_fit(left, max(room, 0), ground), *right], width, ground)


def _gap(file: FileDiff, row: Row, look: Look, width: int, palette: Palette) -> list[Segment]:
    """As git does, it names the definition that the next lines are in."""
    stop = row.new + row.hidden
    above = file.new[max(stop - LOOKED_BACK, 0) : stop] if stop < len(file.new) else ()
    inside = next((text for text in reversed(above) if text[:1].isalpha()), "")
    ground = palette.cursor if look.cursor else palette.plain
    text = joined("  ", f"{'⋯':>{_digits(file)}}   {count(row.hidden, 'line')}", line(inside))
    return _fit([Segment(text, ground + palette.faint)], width, ground)


def _side_by_side(
    file: FileDiff, row: Row, look: Look, width: int, palette: Palette
) -> Iterator[list[Segment]]:
    widths = ((width - 1) // 2, width - 1 - (width - 1) // 2)
    left = _code(file, row, look, widths[0], palette, new=False) if row.has_old else []
    right = _code(file, row, look, widths[1], palette, new=True) if row.has_new else []
    blanks = [[Segment(" " * each, palette.absent)] for each in widths]
    for old, new in zip_longest(left, right):
        yield [*(old or blanks[0]), Segment("│", palette.plain + palette.faint), *(new or blanks[1])]


def _code(
    file: FileDiff, row: Row, look: Look, width: int, palette: Palette, *, new: bool
) -> list[list[Segment]]:
    """One side's line, which goes on in further lines if it is too long."""
    sign = " " if row.kind == "same" else "+" if new else "-"
    whole = file.new[row.new] if new else file.old[row.old]
    text = as_shown(whole[:LONGEST])
    painted = [
        (span, palette.syntax[colour]) for span, colour in (look.new_colours if new else look.old_colours)
    ]
    twin = (row.old if new else row.new) if row.kind == "replaced" else row.twin
    if twin is not None:
        other = as_shown((file.old if new else file.new)[twin][:LONGEST])
        differing = words.differing(other, text)[1] if new else words.differing(text, other)[0]
        painted += [(span, palette.word[sign]) for span in differing]
    painted += _found(text, look.needle, palette)
    if len(whole) > LONGEST:
        cut = f" … {len(whole) - LONGEST:,} more characters"
        painted.append((range(len(text), len(text) + len(cut)), palette.warning + palette.bold))
        text += cut

    digits, ground = _digits(file), palette.line[sign]
    margin = palette.cursor if look.cursor or look.selected else ground + palette.sign[sign]
    ground = palette.cursor if sign == " " and (look.cursor or look.selected) else ground
    room = max(width - digits - 3, 2)
    lines: list[list[Segment]] = []
    start = 0
    for part in _wrapped(text, room):
        number = "↪" if lines else str((row.new if new else row.old) + 1)
        gutter = [Segment(f"{number:>{digits}} ", margin), Segment(f"{sign} ", ground + palette.sign[sign])]
        lines.append(_fit([*gutter, *_segments(part, ground, painted, start)], width, ground))
        start += len(part)
    return lines


def _comment(shown: ShownComment, indent: int, width: int, palette: Palette, *, adrift: bool) -> list[Strip]:
    """One that is `adrift` stands under the file's heading, so it brings its code along."""
    comment, ground = shown.comment, palette.heading if shown.sent else palette.comment
    lines = f"on {comment.last - comment.first + 1} lines" if comment.last > comment.first else ""
    if adrift and comment.first:
        lines = f"at line {comment.first} then"
    who = joined(
        ", ", line(shown.agent or "you", 30), "sent" if shown.sent and not shown.agent else "", lines
    )
    label = range(len(who) + 1)
    room = max(width - indent - 3, 10)
    paragraphs = f"{who}: {comment.text[:LONGEST]}".split("\n")
    parts = [(part, ground) for each in paragraphs for part in _wrapped(as_shown(each), room)]
    if adrift and comment.first:
        parts += [
            (f"> {as_shown(each[:width])}", ground + palette.muted) for each in comment.code.split("\n")[:3]
        ]
    strips: list[Strip] = []
    for text, style in parts:
        lead = Segment("  " if strips else "└ ", ground + palette.warning)
        body = _segments(text, style, [] if strips else [(label, palette.warning + palette.bold)])
        strips.append(Strip(_fit([Segment(" " * indent, palette.plain), lead, *body], width, ground), width))
    return strips


def _wrapped(text: str, room: int) -> Iterator[str]:
    """Broken after a space where one is near the edge. The parts add up to the text."""
    while len(text) > 2 * room or cell_len(text) > room:
        part = chop_cells(text[: 2 * room], room)[0]
        if (space := part.rfind(" ")) > len(part) * 2 // 3:
            part = part[: space + 1]
        yield part
        text = text[len(part) :]
    yield text


def _segments(text: str, ground: Style, painted: Sequence[Painted], start: int = 0) -> list[Segment]:
    """`text` is the part of a line from `start` on. Later spans are painted over earlier ones."""
    stop = start + len(text)
    within = [(span, style) for span, style in painted if span.start < stop and span.stop > start]
    ends = {end for span, _ in within for end in (span.start, span.stop) if start < end < stop}
    segments: list[Segment] = []
    for first, last in pairwise(sorted({start, stop, *ends})):
        style = ground
        for span, over in within:
            if first in span:
                style += over
        segments.append(Segment(text[first - start : last - start], style))
    return segments


def _found(text: str, needle: str, palette: Palette) -> list[Painted]:
    hits = re.finditer(re.escape(needle), text, re.IGNORECASE) if needle else ()
    return [(range(*hit.span()), palette.found) for hit in hits]


def _fit(segments: list[Segment], width: int, ground: Style) -> list[Segment]:
    return Segment.adjust_line_length(segments, width, ground)


def _end_of(text: str, width: int) -> str:
    """A path's end says more than its start."""
    return text if cell_len(text) <= width else "…" + text[len(text) - width + 1 :]


def _digits(file: FileDiff) -> int:
    return max(len(str(max(len(file.old), len(file.new)))), 4)
