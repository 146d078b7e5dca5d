"""Finds the paths that lead into the user's checkout, and their places in a worktree."""

import os
import re
import shlex
from contextlib import suppress
from pathlib import Path

from ..system.git import GitError, git

# What lies here is made from the checkout's code, so it must not stand in for the job's.
BUILD_FOLDERS = {"build", "_build", ".build", "dist", "out", "target", "zig-out"}
# A path begins a value, or follows a separator, an option such as -I, or a scheme such as sqlite:///.
BEFORE_PATH = r"""^|[\s:;,='"(]|(?:^|\s)-\w|:///*?"""
REST_OF_PATH = r"""[^\s:;,'"?)&|<>]*"""
HOME = re.compile(r"(?:~|\$HOME|\$\{HOME\})(?=/)")


class CheckoutPaths:
    def __init__(self, checkout: str, worktree: str, *own: str) -> None:
        """`own` are the job's other folders. They may lie in the checkout, and are no part of it."""
        self._checkout, self._worktree = Path(os.path.realpath(checkout)), Path(worktree)
        self._own = [Path(os.path.realpath(folder)) for folder in (worktree, *own)]
        # The checkout is spelled out, since it may have a space.
        start = rf"{re.escape(str(self._checkout))}|{HOME.pattern}|/(?!/)"
        self._path = re.compile(rf"({BEFORE_PATH})((?:{start}){REST_OF_PATH})")
        self._tracked: dict[Path, bool] = {}

    def counterpart(self, path: str) -> Path | None:
        """Return where a path of the checkout lies in the worktree, whether or not anything is there."""
        if not os.path.isabs(path):
            return None
        for spelling in (Path(os.path.normpath(path)), Path(os.path.realpath(path))):
            if spelling.is_relative_to(self._checkout) and not any(map(spelling.is_relative_to, self._own)):
                return self._worktree / spelling.relative_to(self._checkout)
        return None

    def repoint(self, path: str) -> str:
        """Return the path that the job uses. What only the checkout has, such as a key or a tool, stays there."""
        theirs = os.path.expanduser("~" + path[home.end() :]) if (home := HOME.match(path)) else path
        ours = self.counterpart(theirs)
        if not ours:
            return path
        relative = ours.relative_to(self._worktree)
        if os.path.lexists(ours) or not os.path.lexists(theirs) or self._is_code(relative):
            return f"{ours}/" if path.endswith("/") else str(ours)
        return path

    def repoint_all(self, value: str) -> str:
        """Repoint every path in a variable's value or a file's text."""
        if os.path.isabs(value) and os.path.lexists(value):
            return self.repoint(value)
        return self._path.sub(lambda found: found[1] + self.repoint(found[2]), value)

    def repoint_command(self, command: str) -> str:
        """Repoint every path in shell text, where the worktree's own path may need quotes."""
        top = str(self._worktree)

        def repointed(found: re.Match[str]) -> str:
            ours = self.repoint(found[2])
            if ours == found[2] or shlex.quote(top) == top:
                return found[1] + ours
            quote = _open_quote(command[: found.start(2)])
            return found[1] + quote + shlex.quote(top) + quote + ours.removeprefix(top)

        return self._path.sub(repointed, command)

    def linked_programs(self, search_path: list[str]) -> dict[str, Path]:
        """Return the worktree's version of each program that is a link to the checkout's code, as `npm link` makes."""
        first: dict[str, os.DirEntry[str]] = {}
        for folder in search_path:
            with suppress(OSError):
                first = {entry.name: entry for entry in os.scandir(folder)} | first
        programs: dict[str, Path] = {}
        for name, entry in first.items():
            # Most links lead to a neighbour, and resolving them all would delay every start.
            if not entry.is_symlink() or os.path.dirname(os.readlink(entry)) in ("", "/bin", "/usr/bin"):
                continue
            ours = self.counterpart(os.path.realpath(entry))
            if ours and self._is_code(ours.relative_to(self._worktree)):
                programs[name] = ours
        return programs

    def _is_code(self, relative: Path) -> bool:
        """Return whether the checkout tracks a path, or builds it from what it tracks."""
        if "node_modules" in relative.parts:
            return False
        if relative.parts[:1] == ("bin",) or BUILD_FOLDERS.intersection(relative.parts):
            return True
        if relative not in self._tracked:
            listed = b""
            with suppress(GitError, OSError):  # the checkout has gone
                listed = git(
                    self._checkout, "ls-files", "--recurse-submodules", "--", f":(literal){relative}"
                )
            self._tracked[relative] = bool(listed)
        return self._tracked[relative]


def _open_quote(shell_text: str) -> str:
    """Return the quote that is open at the end of the text, if any."""
    for quote in ("", '"'):
        with suppress(ValueError):
            shlex.split(shell_text + quote)
            return quote
    return "'"
