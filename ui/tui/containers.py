"""Containers that their children cover. Textual would style each of their hidden lines, unless they are `BLANK`."""

from textual.containers import Horizontal, Vertical


class Stack(Vertical):
    BLANK = True


class SideBySide(Horizontal):
    BLANK = True
