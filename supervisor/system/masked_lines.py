"""A file as lines that can be shown, each under its own number."""

from collections.abc import Callable


def masked_lines(content: bytes, mask: Callable[[str], str]) -> tuple[str, ...]:
    """A file's lines, as git numbers them. A secret of several lines is known only in the whole."""
    if not content:
        return ()
    text = content.decode(errors="backslashreplace").removesuffix("\n")
    masked = mask(text).split("\n")
    if len(masked) == text.count("\n") + 1:
        return tuple(masked)
    harmless = set(masked)
    return tuple(line if line in harmless else "[masked]" for line in text.split("\n"))
