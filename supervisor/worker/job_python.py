"""Gives a job a Python of its own: it sees the user's packages, and what it installs stays with the job."""

import os
import re
import shlex
import shutil
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from ..core.checkpoint import JobPaths
from ..protocol.text import digest
from ..workspace.folders import remove_tree

LARGEST_SCRIPT = 100_000  # bytes
LONGEST_SHEBANG = 127
# The second form is what pip writes for a path that is long, or has a space.
PYTHON_SHEBANG = re.compile(rb"#!.*(python|pypy).*\n|#!/bin/sh\n'''exec' .*\n' '''.*\n")
INTERPRETER = re.compile(r"(python|pypy)[\d.]*t?")
PROJECT_FILES = ("pyproject.toml", "setup.py", "*/pyproject.toml", "*/setup.py")
# Where each Python looks under PYTHONUSERBASE/lib. The first is macOS's.
USER_LIBRARIES = (
    "python",
    "python2.7",
    *(
        f"{name}3.{minor}{threads}"
        for minor in range(6, 20)
        for name, threads in (("python", ""), ("python", "t"), ("pypy", ""))
    ),
)
# It runs in any Python, however old, and gives it back the user's own user site.
USERS_SITE = (
    "import os, site; ours = os.environ['PYTHONUSERBASE']; "
    "os.environ['PYTHONUSERBASE'] = os.environ.get('OUTLAST_PYTHONUSERBASE', ''); "
    "site.USER_BASE = site.USER_SITE = None; theirs = site.getusersitepackages(); "
    "os.environ['PYTHONUSERBASE'] = ours; os.path.isdir(theirs) and site.addsitedir(theirs)\n"
)
# It leaves the PATH first, or a shim such as pyenv's, which looks there for the next Python, would find it again.
LAUNCHER = """#!/bin/sh
ours={folder}:
case $PATH in *"$ours"*) PATH=${{PATH%%"$ours"*}}${{PATH#*"$ours"}} ;; esac
for word; do
    case $word in
        -[cm]*) break ;;
        -[XW]*) ;;
        -[Is]* | -[!-]*[Is]*) exec {isolated} "$@" ;;
        -*) ;;
        *) case $last in -[XW]) ;; *) break ;; esac ;;
    esac
    last=$word
done
exec {python} "$@"
"""


def is_virtualenv(folder: Path) -> bool:
    return os.path.isfile(folder / "pyvenv.cfg")


class JobPython:
    def __init__(self, paths: JobPaths) -> None:
        self.startup_folder = Path(paths.folder, "startup")  # for the PYTHONPATH
        self._installs = Path(paths.installs)
        self.user_base = self._installs / "user"
        places = (os.path.realpath(paths.repo), os.path.realpath(paths.worktree), str(self.user_base))
        self._startup_call = f"import outlast_startup; outlast_startup.point_at_job{places!a}"
        # For a .pth file, which works under any PYTHONPATH.
        self._startup_line = (
            f"import sys; sys.path.append({str(self.startup_folder)!a}); {self._startup_call}"
        )
        self._paths = paths
        self._launchers: dict[str, Path | None] = {}
        self._installs.mkdir(parents=True, exist_ok=True)
        self.startup_folder.mkdir(exist_ok=True)
        for name in ("startup", "isolated"):
            source = Path(__file__).with_name(f"python_{name}.py")
            shutil.copyfile(source, self.startup_folder / f"outlast_{name}.py")
        self._write_hook(self.startup_folder, "sitecustomize")

    def _write_hook(self, folder: Path, module: str) -> None:
        """Write one of the two modules that Python imports as it starts."""
        (folder / f"{module}.py").write_text(
            "import sys\nif sys.version_info >= (3, 7):\n"
            f"    {self._startup_line}\n"
            f"    outlast_startup.run_hidden({module!r}, __file__)\n"
        )

    @cached_property
    def is_project(self) -> bool:
        """Whether the checkout is something that a Python may have as an editable install."""
        return any(any(Path(self._paths.repo).glob(pattern)) for pattern in PROJECT_FILES)

    def user_site_variables(self, theirs: str) -> dict[str, str]:
        """Outside a virtual environment, these reach a Python whose command sets a PYTHONPATH of its own."""
        return {"PYTHONUSERBASE": str(self._hooked_user_base), "OUTLAST_PYTHONUSERBASE": theirs}

    @cached_property
    def _hooked_user_base(self) -> Path:
        base = self.startup_folder / "user"
        packages = base / "lib" / USER_LIBRARIES[0] / "site-packages"
        packages.mkdir(parents=True, exist_ok=True)
        (packages / "outlast.pth").write_text(USERS_SITE)
        self._write_hook(packages, "usercustomize")
        for name in set(USER_LIBRARIES).difference(os.listdir(base / "lib")):
            (base / "lib" / name).symlink_to(USER_LIBRARIES[0])
        return base

    def launchers_for(self, folder: str) -> Path | None:
        """Return a folder with a launcher for each Python in one of the PATH's. See `python_isolated.py`."""
        if folder not in self._launchers:
            is_users = os.path.isabs(folder) and not folder.startswith(f"{self._paths.worktree}/")
            self._launchers[folder] = self._write_launchers(Path(folder)) if is_users else None
        return self._launchers[folder]

    def _write_launchers(self, theirs: Path) -> Path | None:
        names: list[str] = []
        with suppress(OSError):
            names = [name for name in os.listdir(theirs) if INTERPRETER.fullmatch(name)]
        ours = self.startup_folder / f"bin-{digest(str(theirs))[:8]}"
        helper = str(self.startup_folder / "outlast_isolated.py")
        terms = [os.path.realpath(self._paths.repo), str(self._installs), self._startup_line]
        pythons = [theirs / name for name in names if name[:7] != "python2" and shutil.which(theirs / name)]
        for python in pythons:
            isolated = shlex.join([str(python), "-I", helper, *terms])
            ours.mkdir(exist_ok=True)
            text = LAUNCHER.format(
                folder=shlex.quote(str(ours)), python=shlex.quote(str(python)), isolated=isolated
            )
            (ours / python.name).write_bytes(os.fsencode(text))
            (ours / python.name).chmod(0o700)
        return ours if pythons else None

    def layer_over(self, theirs: Path) -> Path:
        """Return the job's virtual environment on top of one of the user's, and make it if need be."""
        ours = self._installs / f"venv-{digest(os.path.realpath(theirs))[:8]}"
        if not os.path.lexists(ours):
            # It is made where the job cannot write, and never written again, so no link of the job's is followed.
            draft = self._installs.with_suffix(".new")
            remove_tree(os.fsencode(draft))
            self._make_layer(theirs, draft, ours)
            draft.rename(ours)
        return ours

    def _make_layer(self, theirs: Path, draft: Path, ours: Path) -> None:
        (draft / "bin").mkdir(parents=True)
        (draft / "lib64").symlink_to("lib")
        shutil.copyfile(theirs / "pyvenv.cfg", draft / "pyvenv.cfg")
        for packages in theirs.glob("lib/*/site-packages"):
            layer = draft / packages.relative_to(theirs)
            layer.mkdir(parents=True)
            # Its name sorts last, so that the job's own installs come first.
            (layer / "zzz_outlast.pth").write_text(
                f"import site; site.addsitedir({str(packages)!a})\n{self._startup_line}\n"
            )
        for program in theirs.glob("bin/*"):
            own = draft / "bin" / program.name
            if script := _script_for(program, theirs, ours):
                own.write_bytes(script)
                own.chmod(program.stat().st_mode & 0o777 | 0o200)
            elif program.is_file():
                own.symlink_to(program.resolve())


def _script_for(program: Path, theirs: Path, ours: Path) -> bytes | None:
    """Rewrite a console script or an `activate` for our environment. None for any other program."""
    text = b""
    with suppress(OSError):
        if not INTERPRETER.fullmatch(program.name) and program.stat().st_size < LARGEST_SCRIPT:
            text = program.read_bytes()
    if program.name.lower().startswith("activate"):
        return text.replace(os.fsencode(theirs), os.fsencode(ours))
    if old := PYTHON_SHEBANG.match(text):
        shebang = b"#!" + os.fsencode(ours / "bin/python")
        if b" " in shebang or len(shebang) > LONGEST_SHEBANG:
            shebang = b"#!/usr/bin/env python"
        return shebang + b"\n" + text[old.end() :]
    return None
