"""A program's output, in its colours."""

from collections.abc import Iterator

from rich.ansi import AnsiDecoder
from textual.content import Content

from ....supervisor.protocol.text import literal, middle_cut
from ...present.colour import coloured
from .rows import CUT, MOST, Row


def lines(output: str) -> list[Content]:
    """A colour lasts from one line to the next, as on a terminal."""
    if "\x1b" not in output and "\r" not in output:
        return [Content(text.expandtabs()) for text in literal(output).rstrip("\n").split("\n")]
    decoder = AnsiDecoder()
    texts = coloured(output).replace("\r\n", "\n").rstrip("\n").split("\n")
    return [Content.from_rich_text(decoder.decode_line(text)).expand_tabs(8) for text in texts]


def rows(output: str, copy_key: str) -> Iterator[Row]:
    kept = middle_cut(output, MOST)
    for text in lines(kept):
        cut = kept != output and CUT.fullmatch(text.plain)
        yield Row(f"{text.plain} {copy_key} copies the whole.", "bold $warning") if cut else Row(text)
