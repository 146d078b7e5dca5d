"""Works out how ignored files are copied, so that no copy leads back into the user's checkout."""

import os
import re
import shutil
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

from ..core.caches import has_tools_name
from ..core.checkpoint import path_text
from .checkout_paths import CheckoutPaths
from .files import TEMP_FILE
from .folders import files_under
from .paths import folders_of, is_under

LARGEST_LINKED_FOLDER = 5_000_000_000  # bytes; a link to more, such as a data set, stays a link
# Installers write the checkout's path into these: scripts, and Python's editable installs.
INSTALLED_FILE = re.compile(rb"(^|/)\.?bin/[^/]+$|/site-packages/([^/]+\.(pth|egg-link)|__editable__[^/]+)$")
# An agent's own settings stay as they are: a deny rule must go on covering the checkout, and a hook must stay the
# user's. They lie in hidden folders, or have these names.
AGENTS_FILE = re.compile(rb"(^|/)(\.[^/]+/|(\.mcp\.json|opencode\.jsonc?|\.aider[^/]*)$)")
LARGEST_REPOINTED_FILE = 1_000_000  # bytes


@dataclass(frozen=True)
class Link:
    target: bytes


# What a copy is made from: the real path of a file, or a link to make.
Original = bytes | Link


class CopyPlan:
    """`originals` says what goes to each path. The checkout and the worktree's root end in a slash."""

    def __init__(self, checkout: bytes, root: bytes, paths: Collection[bytes]) -> None:
        self.originals: dict[bytes, Original] = {}
        self._checkout, self._root = os.path.realpath(checkout) + b"/", root
        self._paths, self._folders = paths, folders_of(paths)
        for path in sorted(paths):
            self._add(path, self._checkout + path, {})

    def copy(self, path: bytes) -> None:
        """Make one copy, which arrives whole or not at all. No link may stand where it needs a folder."""
        original, draft = self.originals[path], self._root + TEMP_FILE
        with suppress(FileNotFoundError):
            os.unlink(draft)
        if isinstance(original, Link):
            os.symlink(original.target, draft)
        else:
            if repointed := repointed_content(original, path, self._checkout, self._root):
                with open(draft, "xb") as file:
                    file.write(repointed)
            else:
                shutil.copyfile(original, draft)
            shutil.copymode(original, draft)
        os.makedirs(os.path.dirname(self._root + path), exist_ok=True)
        os.replace(draft, self._root + path)

    def _add(self, path: bytes, source: bytes, followed: dict[bytes, bytes]) -> None:
        """`followed` has the linked folders that lead here, each with its path in the worktree."""
        if not os.path.islink(source):
            if os.path.isfile(source):
                self.originals[path] = source
            return
        real = os.path.realpath(source)
        next_hop = os.path.normpath(os.path.join(os.path.dirname(source), os.readlink(source)))
        # Node finds a package's dependencies from where the package really lies, so its links must stay links.
        is_package = b"node_modules" in path.split(b"/")[:-1]
        for target in (next_hop, real):
            if inside := self._place_of(target, followed, even_if_missing=is_package):
                self.originals[path] = Link(os.path.relpath(b"/" + inside, b"/" + os.path.dirname(path)))
                return
        is_program = os.path.isfile(real) and os.path.basename(os.path.dirname(path)) == b"bin"
        if is_package or (is_program and not real.startswith(self._checkout)):
            self.originals[path] = Link(real)
        elif os.path.isfile(real):
            self.originals[path] = real
        elif self._can_copy_folder(real, followed):
            parent, name = os.path.split(real)
            for inner in files_under(parent + b"/", name):
                if b".git" not in inner.split(b"/"):
                    self._add(path + inner.removeprefix(name), parent + b"/" + inner, {real: path} | followed)
        else:
            self.originals[path] = Link(real)

    def _place_of(
        self, target: bytes, followed: dict[bytes, bytes], *, even_if_missing: bool
    ) -> bytes | None:
        """Return the path at which the worktree has a link's target, or will have it."""
        for folder, path in followed.items():
            if (target + b"/").startswith(folder + b"/"):
                return path + target.removeprefix(folder)
        if not (target + b"/").startswith(self._checkout):
            return None
        path = target[len(self._checkout) :] or b"."
        is_copied = path in self._folders or is_under(path, self._paths)
        if even_if_missing or is_copied or os.path.lexists(self._root + path) or not os.path.exists(target):
            return path
        return None

    def _can_copy_folder(self, folder: bytes, followed: dict[bytes, bytes]) -> bool:
        above = folder.rstrip(b"/") + b"/"
        if not os.path.isdir(folder) or any(
            each.startswith(above) for each in (self._checkout, self._root, *followed)
        ):
            return False
        size = 0
        with suppress(OSError):
            for path in files_under(above, b"."):
                size += os.lstat(above + path).st_size
                if size > LARGEST_LINKED_FOLDER:
                    return False
            return True
        return False


def repointed_content(source: bytes, path: bytes, checkout: bytes, root: bytes) -> bytes | None:
    """Return a file's text with the worktree in place of the checkout. None if it needs no change."""
    is_installed = INSTALLED_FILE.search(path)
    is_setting = not AGENTS_FILE.search(path) and not has_tools_name(path_text(path))
    if not (is_installed or is_setting) or os.path.getsize(source) > LARGEST_REPOINTED_FILE:
        return None
    with open(source, "rb") as file:
        content = file.read()
    if b"\0" in content or os.path.basename(checkout[:-1]) not in content:
        return None
    if is_installed:
        top = rb"(?<![\w./-])" + re.escape(checkout[:-1]) + rb"""(?![^/\s:"'])"""
        repointed = re.sub(top, lambda _: root[:-1], content)
    else:  # such as `.env`, whose paths are treated as those in variables are
        paths = CheckoutPaths(os.fsdecode(checkout), os.fsdecode(root))
        repointed = os.fsencode(paths.repoint_all(os.fsdecode(content)))
    return None if repointed == content else repointed
