"""Which words differ between a line and the one that took its place."""

import re
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import accumulate

MOST_WORDS = 120  # comparing takes time by their square
LEAST_ALIKE = 0.5  # below this share it is another line, and marking nearly all of it says nothing

_WORD = re.compile(r"\w+|\s+|.")

Spans = tuple[range, ...]


@lru_cache(512)
def differing(old: str, new: str) -> tuple[Spans, Spans]:
    """The characters of each line that the other lacks."""
    before, after = _WORD.findall(old), _WORD.findall(new)
    if max(len(before), len(after)) > MOST_WORDS:
        return (), ()
    old_at, new_at = ([0, *accumulate(map(len, words))] for words in (before, after))
    edits = [each for each in SequenceMatcher(None, before, after).get_opcodes() if each[0] != "equal"]
    gone = tuple(range(old_at[first], old_at[stop]) for _, first, stop, _, _ in edits if stop > first)
    come = tuple(range(new_at[first], new_at[stop]) for _, _, _, first, stop in edits if stop > first)
    size = len(old.strip()) + len(new.strip())
    changed = sum(len(old[span.start : span.stop].strip()) for span in gone)
    changed += sum(len(new[span.start : span.stop].strip()) for span in come)
    return (gone, come) if changed <= size * (1 - LEAST_ALIKE) else ((), ())
