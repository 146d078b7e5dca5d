"""A program's output with its colours. Every other escape is spelled out, so that it stays text."""

import re

from ...supervisor.protocol.text import last_states, literal

# Only what sets a colour or a weight. Tools end a colour with "erase to the end of the line" or "the usual
# character set", which change nothing here.
_COLOUR = re.compile(r"(\x1b\[[0-9;]{0,64}m)|\x1b\[0?K|\x1b\(B")
_HIDING = (5, 6, 8)  # blinking and concealed text
RESET = "\x1b[0m"


def coloured(output: str) -> str:
    """With the last state of each progress bar, and no escape but those for colour."""
    parts: list[str | None] = _COLOUR.split(last_states(output))
    return "".join(_visible(part) if index % 2 else literal(part) for index, part in enumerate(parts) if part)


def colourless(text: str) -> str:
    return _COLOUR.sub("", text) if "\x1b" in text else text


def for_terminal(output: str) -> str:
    """No colour lasts beyond it."""
    text = coloured(output).rstrip("\n")
    return text + RESET if "\x1b" in text else text


def _visible(escape: str) -> str:
    codes = [int(code or 0) for code in escape[2:-1].split(";")]
    kept: list[int] = []
    while codes:
        length = {5: 3, 2: 5}.get(codes[1], 1) if codes[0] in (38, 48, 58) and len(codes) > 1 else 1
        if codes[0] not in _HIDING:
            kept += codes[:length]
        del codes[:length]
    return f"\x1b[{';'.join(map(str, kept))}m" if kept else ""
