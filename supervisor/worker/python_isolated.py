"""Stands in for `python -I`, which reads no variable and so would import an editable install from the checkout.

Only a virtual environment's own files reach such a Python, so this starts it in one that has the same packages.
It is copied to the job's folder and run by the user's interpreters, so it uses only Python 3.7's standard library.
"""

from __future__ import annotations

import glob
import hashlib
import os
import shutil
import site
import sys
import tempfile
import venv

INSTALL_FILES = ("*.pth", "*.egg-link", "__editable__*.py")


def main(checkout: str, installs: str, startup_line: str, *arguments: str) -> None:
    python, packages = sys.executable, site.getsitepackages()
    # A read-only stage cannot write there, and has changed no code.
    if any(_installs_from(checkout, folder) for folder in packages) and os.access(installs, os.W_OK):
        layer = os.path.join(installs, "isolated-" + hashlib.sha256(os.fsencode(python)).hexdigest()[:8])
        if not os.path.isdir(layer):
            _make_layer(layer, packages, startup_line)
        python = os.path.join(layer, "bin", "python")
    os.execv(python, [python, *arguments])


def _installs_from(checkout: str, packages: str) -> bool:
    for pattern in INSTALL_FILES:
        for path in glob.glob(os.path.join(glob.escape(packages), pattern)):
            with open(path, errors="replace") as file:
                if os.path.basename(checkout) in file.read():  # the rest may be spelled through a link
                    return True
    return False


def _make_layer(layer: str, packages: list[str], startup_line: str) -> None:
    draft = tempfile.mkdtemp(dir=os.path.dirname(layer))
    venv.create(draft, symlinks=True)
    lines = [f"import site; site.addsitedir({folder!a})" for folder in packages]
    for own in glob.glob(os.path.join(glob.escape(draft), "lib", "*", "site-packages")):
        with open(os.path.join(own, "outlast.pth"), "w") as file:
            file.write("\n".join([*lines, startup_line, ""]))
    try:
        os.rename(draft, layer)
    except OSError:  # another Python was quicker
        shutil.rmtree(draft)


if __name__ == "__main__":
    main(*sys.argv[1:])
