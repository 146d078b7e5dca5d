"""The diff's colours, as Rich styles. Its lines are drawn without markup or CSS, which would cost a key its time."""

from rich.style import Style
from textual.color import Color
from textual.theme import Theme

from .syntax import Colour

# Behind a changed line, and behind its changed words. Each stays green or red in a terminal of 256 colours.
DARK_TINTS = {"+": ("#17321f", "#1f7a2e"), "-": ("#3a1d22", "#84282d")}
LIGHT_TINTS = {"+": ("#daf5df", "#a6e9b2"), "-": ("#fde0e0", "#f8b4b4")}


class Palette:
    def __init__(self, theme: Theme) -> None:
        ground, ink = Color.parse(theme.background or "black"), Color.parse(theme.foreground or "white")

        def text(colour: str | None, share: float = 1) -> Style:
            return Style(color=ground.blend(Color.parse(colour) if colour else ink, share).rich_color)

        def tint(colour: str | None, share: float) -> Style:
            return text(None) + Style(bgcolor=text(colour, share).color)

        self.plain, self.absent, self.heading = tint(None, 0), tint(None, 0.03), tint(None, 0.11)
        self.cursor, self.comment = tint(theme.primary, 0.22), tint(theme.warning, 0.12)
        self.muted, self.faint, self.bold = text(None, 0.6), text(None, 0.42), Style(bold=True)
        self.key, self.warning = text(theme.primary), text(theme.warning)
        self.found = Style(color=ground.rich_color, bgcolor=self.warning.color, underline=True)
        self.sign = {" ": self.faint, "+": text(theme.success), "-": text(theme.error)}
        tints = DARK_TINTS if theme.dark else LIGHT_TINTS
        self.line = {" ": self.plain, **{sign: text(None) + Style(bgcolor=tints[sign][0]) for sign in tints}}
        self.word = {sign: text(None) + Style(bgcolor=tints[sign][1], bold=True) for sign in tints}
        self.syntax: dict[Colour, Style] = {
            "keyword": text(theme.secondary),
            "string": self.warning,
            "number": self.warning,
            "comment": text(None, 0.62),
            "name": self.key,
        }
