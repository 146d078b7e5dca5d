"""The screen's colours, and the pieces that its rows are made of.

Textual reads a plain string as markup, so all text reaches a widget as `Content`.
"""

from textual.content import Content
from textual.style import Style
from textual.theme import Theme

from .. import wording

THEME = Theme(
    name="outlast",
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
MUTED = "$foreground 55%"
KEY = "bold $primary"
# The command line's colours, in the theme's terms.
COLOURS = {"white": MUTED, "cyan": "$primary", "yellow": "$warning", "red": "$error", "green": "$success"}


def status(name: str) -> Content:
    glyph, colour = wording.STATUS_MARKS[name]
    return Content.styled(f"{glyph} {name}", COLOURS[colour])


def spread(left: Content, right: Content, width: int) -> Content:
    """One at each end of a row. The left one gives way."""
    room = max(width - right.cell_length - 1, 1)
    return Content.assemble(left.truncate(room, ellipsis=True, pad=True), " ", right)


def clickable(content: Content, action: str) -> Content:
    return content.stylize(Style.from_meta({"@click": action}))
