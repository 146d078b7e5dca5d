"""Syntax colour. A file is read from its top, since a string may begin above a hunk, but only as far as is seen."""

import time
from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, Literal

from ....supervisor.protocol.text import literal

if TYPE_CHECKING:
    from pygments.lexer import Lexer

LONGEST_LINE = 2_000  # characters. Pygments can take seconds over one token of a minified file
MOST_LINES = 20_000

Colour = Literal["keyword", "string", "number", "comment", "name"]
Span = tuple[range, Colour]

# By Pygments' token type. The first prefix that fits counts.
COLOURS: dict[str, Colour] = {
    "Token.Comment.Preproc": "keyword",
    "Token.Comment": "comment",
    "Token.Literal.String.Doc": "comment",
    "Token.Literal.String": "string",
    "Token.Literal.Number": "number",
    "Token.Keyword": "keyword",
    "Token.Operator.Word": "keyword",
    "Token.Name.Function": "name",
    "Token.Name.Class": "name",
    "Token.Name.Decorator": "name",
    "Token.Name.Builtin": "name",
    "Token.Name.Tag": "name",
    "Token.Generic.Heading": "name",
    "Token.Generic.Subheading": "name",
}


def as_shown(line: str) -> str:
    """Harmless, and with no tabs."""
    return literal(line).expandtabs(4)


class Highlighter:
    """For one side of one file."""

    def __init__(self, path: str, lines: Sequence[str]) -> None:
        self._path, self._lines = path, lines
        self._spans: list[list[Span]] = []
        self._coming: Iterator[list[Span]] | None = None

    @property
    def started(self) -> bool:
        return self._coming is not None

    def spans(self, line: int) -> list[Span] | None:
        """None until that line has been read."""
        return self._spans[line] if line < len(self._spans) else None

    def start(self) -> None:
        """Loading a language takes longer than a key may, so this is for a thread."""
        fits = len(self._lines) <= MOST_LINES and max(map(len, self._lines), default=0) <= LONGEST_LINE
        lexer = _lexer(self._path.rpartition("/")[2]) if fits else None
        self._coming = _by_line(lexer, "\n".join(map(as_shown, self._lines)) + "\n") if lexer else iter(())

    def read_on(self, seconds: float) -> None:
        assert self._coming
        deadline = time.perf_counter() + seconds
        for spans in self._coming:
            self._spans.append(spans)
            if time.perf_counter() > deadline:
                return
        self._spans += [[]] * (len(self._lines) - len(self._spans))


def _lexer(name: str) -> "Lexer | None":
    """Pygments goes through every pattern of every language for a name, so it is asked once for each ending."""
    stem, _, ending = name.rpartition(".")
    return _lexer_of(f"file.{ending}") if stem and ending not in ("txt", "lock") else _lexer_of(name)


@cache
def _lexer_of(name: str) -> "Lexer | None":
    from pygments.lexers import find_lexer_class_for_filename

    language = find_lexer_class_for_filename(name)
    return language() if language else None


def _by_line(lexer: "Lexer", text: str) -> Iterator[list[Span]]:
    spans: list[Span] = []
    column = 0
    for _, token, value in lexer.get_tokens_unprocessed(text):
        colour = _colour(str(token))
        for index, part in enumerate(value.split("\n")):
            if index:
                yield spans
                spans, column = [], 0
            if colour and part:
                spans.append((range(column, column + len(part)), colour))
            column += len(part)


@cache
def _colour(token: str) -> Colour | None:
    return next((colour for prefix, colour in COLOURS.items() if token.startswith(prefix)), None)
