"""Runs at the start of each Python in a job, so that an editable install imports the job's code.

It is copied to the job's folder and run by the user's interpreters, so it uses only Python 3.7's standard library.
"""

from __future__ import annotations

import os
import site
import sys
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec, spec_from_file_location

PACKAGE_FOLDERS = ("site-packages", "dist-packages")
PIP_DESTINATIONS = ("--target", "-t", "--prefix", "--root", "--python", "--no-user")


class JobFinder:
    """Gives the worktree's version of any module that another finder finds in the checkout.

    That covers every kind of editable install alike: a path, an import hook or a link.
    """

    def __init__(self, checkout: str, worktree: str) -> None:
        self._checkout, self._worktree = checkout + os.sep, worktree + os.sep
        self._standard_library = os.path.dirname(os.path.realpath(os.__file__)) + os.sep
        self._searching: set[str] = set()  # another finder may ask all the others too

    def in_worktree(self, path: str) -> str | None:
        """Return the worktree's place for some of the checkout's code. None for any other path."""
        real = os.path.realpath(path) + os.sep
        if not real.startswith(self._checkout) or real.startswith((self._worktree, self._standard_library)):
            return None
        relative = real[len(self._checkout) :]
        if any(name in PACKAGE_FOLDERS for name in relative.split(os.sep)):
            return None
        return os.path.normpath(self._worktree + relative)

    def find_spec(self, name: str, path: list[str] | None = None, target: None = None) -> ModuleSpec | None:
        found = self._ask_others(name, path, target)
        if not (found and found.has_location and found.origin):
            return found
        ours = self.in_worktree(found.origin)
        if not ours:
            return found
        module = os.path.splitext(ours)[0]
        if os.path.basename(module) == "__init__":
            module = os.path.dirname(module)
        for file in (os.path.join(module, "__init__.py"), ours, f"{module}.py"):
            if os.path.isfile(file):
                return spec_from_file_location(name, file)
        if self._is_dependency(found.origin):
            return found
        raise ModuleNotFoundError(f"No module named {name!r}", name=name)

    def _ask_others(self, name: str, path: list[str] | None, target: None) -> ModuleSpec | None:
        if name in self._searching:
            return None
        self._searching.add(name)
        try:
            for finder in sys.meta_path:
                spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
                if spec:
                    return spec
            return None
        finally:
            self._searching.discard(name)

    def _is_dependency(self, file: str) -> bool:
        """Return whether a file in the checkout is ignored Python, and no build of the checkout's code."""
        import subprocess

        relative = os.path.realpath(file)[len(self._checkout) :]
        if "build" in relative.split(os.sep) or (os.sep not in relative and not file.endswith(".py")):
            return False
        env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        command = ["git", "-C", self._checkout, "check-ignore", "--", relative]
        return subprocess.run(command, env=env, capture_output=True).returncode == 0


def point_at_job(checkout: str, worktree: str, user_base: str) -> None:
    """It does no harm to call this twice."""
    if sys.prefix == sys.base_prefix:
        _use_own_user_site(user_base)
    finder = JobFinder(checkout, worktree)
    # The checkout's entries stay behind the job's, since an install's metadata may lie only there.
    for entry in list(sys.path):
        ours = finder.in_worktree(entry) if os.path.isabs(entry) else None
        if ours and ours not in sys.path:
            sys.path.insert(sys.path.index(entry), ours)
    others = [each for each in sys.meta_path if not isinstance(each, JobFinder)]
    sys.meta_path[:] = [finder, *others]  # pyright: ignore[reportCallIssue, reportArgumentType]


def run_hidden(name: str, ours: str) -> None:
    """Run the `sitecustomize` or `usercustomize` that the file `ours` hides, if there is one."""
    elsewhere = [entry for entry in sys.path if entry != os.path.dirname(ours)]
    spec = PathFinder.find_spec(name, elsewhere)
    if spec and spec.loader:
        module = sys.modules[name] = module_from_spec(spec)
        spec.loader.exec_module(module)


def _use_own_user_site(user_base: str) -> None:
    """Outside a virtual environment, have pip install into a folder of the job's, which imports search first."""
    version = f"python{sys.version_info[0]}.{sys.version_info[1]}"
    library = "python" if getattr(sys, "_framework", "") else version  # as macOS lays it out
    packages = os.path.join(user_base, "lib", library, "site-packages")
    if os.path.isdir(packages):
        before = list(sys.path)
        site.addsitedir(packages)
        added = [entry for entry in sys.path if entry not in before]
        installed = (index for index, entry in enumerate(before) if entry.endswith(PACKAGE_FOLDERS))
        first = next(installed, len(before))
        sys.path[:] = before[:first] + added + before[first:]
    if _is_plain_pip_install():
        os.environ.update(PYTHONUSERBASE=user_base, PIP_USER="1")
        site.USER_BASE, site.USER_SITE = user_base, packages


def _is_plain_pip_install() -> bool:
    program, *arguments = getattr(sys, "argv", None) or [""]
    if program == "-m":  # the module's name is known only from Python 3.10 on
        program = getattr(sys, "orig_argv", ["pip"] * len(sys.argv))[-len(sys.argv)]
    is_pip = os.path.basename(program).rstrip("0123456789.") in ("pip", "-mpip")
    has_destination = any(argument.partition("=")[0] in PIP_DESTINATIONS for argument in arguments)
    return is_pip and not has_destination and bool({"install", "uninstall"}.intersection(arguments))
