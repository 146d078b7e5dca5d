"""Markdown that can only style its text: it makes no links, drops no HTML and passes on no escape."""

from functools import lru_cache
from io import StringIO
from itertools import pairwise

from rich.console import Console
from rich.markdown import Markdown
from rich.segment import Segment
from rich.theme import Theme
from textual.content import Content

from ....supervisor.protocol.text import literal
from ..theme import COLOURS

# Rich would leave `List<T>` out, and run a program's lines together.
AS_TEXT = {"html_inline": "text", "html_block": "code_block", "softbreak": "hardbreak"}
ATTRIBUTES = ("bold", "italic", "underline", "strike", "dim")
STYLES = Theme({"markdown.code": "cyan", "markdown.code_block": "none", "markdown.block_quote": "italic"})


@lru_cache(256)
def rendered(text: str, width: int) -> list[Content]:
    document = Markdown(literal(text), code_theme="ansi_dark", hyperlinks=False)
    for token in [each for block in document.parsed for each in [block, *(block.children or [])]]:
        token.type = AS_TEXT.get(token.type, token.type)
    console = Console(file=StringIO(), width=width, theme=STYLES)
    lines = console.render_lines(document, console.options.update(width=width), pad=False)
    drawn = [Content.assemble(*map(_part, line)).rstrip() for line in lines]
    # Rich pads blocks with blank lines, which add up.
    return [line for before, line in pairwise([Content(), *drawn]) if line.plain or before.plain]


def _part(segment: Segment) -> tuple[str, str]:
    """Spelled out again, because `&#x202e;` has become its character."""
    style = segment.style
    words = [name for name in ATTRIBUTES if getattr(style, name, None)]
    if style and style.color:
        words.append(COLOURS.get(style.color.name.removeprefix("bright_"), ""))
    return literal(segment.text), " ".join(words).strip()
