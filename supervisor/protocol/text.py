"""Text from people and agents, made fit to store and to show."""

import hashlib
import re

_CONTROLS = re.compile(r"\r(?!\n)|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_ESCAPES = re.compile(
    r"\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)?|(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|\x1b[ -/]*[0-~]"
)
_OVERWRITTEN = re.compile(r"^[^\n]*\r(?=[^\r\n])", re.MULTILINE)  # a progress bar's earlier states


def unicode(text: str) -> str:
    """Spell out lone surrogates, which neither SQLite nor a terminal takes."""
    return text.encode(errors="backslashreplace").decode()


def literal(text: str) -> str:
    """Spell out the characters that a terminal would obey."""
    return _CONTROLS.sub(lambda found: found[0].encode("unicode_escape").decode(), unicode(text))


def plain(text: str) -> str:
    """Take out colours, and all else that a terminal would obey."""
    return _CONTROLS.sub("", _ESCAPES.sub("", text))


def last_states(output: str) -> str:
    """A program's output, with only the last state of each progress bar."""
    return _OVERWRITTEN.sub("", output).removesuffix("\r")


def as_left_on_screen(output: str) -> str:
    return plain(last_states(output))


def headline(text: str, width: int = 200) -> str:
    """The start of a text, on one line."""
    line = " ".join(text.lstrip()[: width * 4].split())
    return line if len(line) <= width else line[: width - 1] + "…"


def middle_cut(text: str, size: int) -> str:
    """At most about `size` bytes, from the head and the tail."""
    raw = text.encode()
    if len(raw) <= size:
        return text
    head, tail = raw[: size // 3].decode(errors="ignore"), raw[-size * 2 // 3 :].decode(errors="ignore")
    return f"{head}\n[{len(raw) - size:,} bytes cut]\n{tail}"


def tail(text: str, size: int) -> str:
    """The last whole lines, within about `size` bytes."""
    raw = text.encode()
    if len(raw) <= size:
        return text
    end = raw[-size:].decode(errors="ignore")
    return "[...]\n" + (end.partition("\n")[2] or end)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:32]


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
