"""The screen's colours, and the pieces that its rows are made of.

Textual reads a plain string as markup, so all text reaches a widget as `Content`.
"""

import time
from collections.abc import Iterable, Sequence
from functools import lru_cache

from rich.terminal_theme import TerminalTheme
from textual.color import Color
from textual.content import Content
from textual.style import Style
from textual.theme import Theme

from ...supervisor.protocol.views import JobView
from ..present import states, wording

DARK = Theme(
    name="dark",
    primary="#5fb3d9",
    secondary="#b39ddb",
    accent="#5fb3d9",
    success="#7fc582",
    warning="#e2b86b",
    error="#ee7178",
    foreground="#d5dae3",
    background="#14171c",
    surface="#1c2027",
    panel="#2a303a",
    dark=True,
)
LIGHT = Theme(
    name="light",
    primary="#0b66a3",
    secondary="#6f42c1",
    accent="#0b66a3",
    success="#1a7435",
    warning="#935f00",
    error="#c2262f",
    foreground="#16191e",
    background="#fcfcfa",
    surface="#eff0ee",
    panel="#dfe2e4",
    dark=False,
)


def terminal_colours(theme: Theme, grey: str, cyan: str) -> TerminalTheme:
    """A program's eight colours, in a theme's shades."""
    shades = [theme.background, theme.foreground, grey, theme.error, theme.success, theme.warning]
    shades += [theme.primary, theme.secondary, cyan, theme.foreground]
    background, foreground, *colours = (Color.parse(shade or "").rgb for shade in shades)
    return TerminalTheme(background, foreground, colours)


MUTED = "$foreground 60%"
FAINT = "$foreground 35%"
KEY = HEADING = "bold $primary"
# The command line's colours, in the theme's terms.
COLOURS = {
    "white": MUTED,
    "cyan": "$primary",
    "blue": "$primary",
    "magenta": "$secondary",
    "yellow": "$warning",
    "red": "$error",
    "green": "$success",
}
DOT = Content.styled(" · ", MUTED)
LEVELS = "▁▂▃▄▅▆▇█"


def status(name: str) -> Content:
    glyph, colour = wording.STATUS_MARKS[name]
    return Content.styled(f"{glyph} {name.replace('_', ' ')}", COLOURS[colour])


def state(job: JobView) -> Content:
    glyph, words, colour = states.state(job)
    return Content.styled(f"{glyph} {words}", COLOURS[colour])


def spread(left: Content, right: Content, width: int) -> Content:
    """One at each end of a row. The left one gives way."""
    room = max(width - right.cell_length - 1, 1)
    return Content.assemble(left.truncate(room, ellipsis=True, pad=True), " ", right)


def cell(text: str | Content, width: int) -> Content:
    """A column of a table, with the space after it."""
    content = Content(wording.line(text)) if isinstance(text, str) else text
    return content.truncate(width, ellipsis=True, pad=True) + " "


def clickable(content: Content, action: str) -> Content:
    return content.stylize(Style.from_meta({"@click": action}))


@lru_cache(512)
def key(name: str, label: str, action: str = "") -> Content:
    text = Content.assemble((name, KEY), f" {label}")
    return clickable(text, action) if action else text


def keys(each: Iterable[Content]) -> Content:
    return Content("  ").join(each)


def age(since: float) -> str:
    seconds = time.time() - since
    return wording.span(seconds) if seconds >= 60 else "now"


def tokens(number: int) -> str:
    if number >= 1e6:
        return f"{number / 1e6:.1f}M"
    return f"{number // 1000}k" if number >= 1e4 else f"{number:,}"


def sparkline(values: Sequence[float]) -> Content:
    top = max(values, default=0) or 1
    return Content.styled("".join(LEVELS[round(value / top * 7)] for value in values), "$primary")


def bar(share: float, width: int, colour: str = "$primary") -> Content:
    filled = round(share * width)
    return Content.assemble(("█" * filled, colour), ("░" * (width - filled), FAINT))
