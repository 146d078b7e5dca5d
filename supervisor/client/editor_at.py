"""The person's editor, opened at a line of one of a job's files."""

import os
from dataclasses import replace

from ..protocol.types import Refusal
from . import takeover
from .client import Client
from .takeover import TerminalProgram

# How an editor is told the line. One that is not listed gets only the file, since it might open `+12` as another.
_PLUS = (
    "vi",
    "vim",
    "nvim",
    "gvim",
    "mvim",
    "nano",
    "pico",
    "micro",
    "emacs",
    "emacsclient",
    "kak",
    "joe",
    "mg",
)
AT_LINE = {
    **dict.fromkeys(_PLUS, ("+{line}", "{path}")),
    **dict.fromkeys(("code", "code-insiders", "codium", "cursor", "windsurf"), ("--goto", "{path}:{line}")),
    **dict.fromkeys(("subl", "zed", "hx", "helix"), ("{path}:{line}",)),
    **dict.fromkeys(("idea", "pycharm", "webstorm", "goland", "kate"), ("--line", "{line}", "{path}")),
}


def editor_at(client: Client, job: int, path: str, line: int) -> TerminalProgram:
    program = takeover.editor(client, job)
    file = os.path.join(program.worktree, path)
    if not os.path.isfile(file):
        raise Refusal(f"The worktree has no file {path} to edit.")
    if not os.path.realpath(file).startswith(os.path.realpath(program.worktree) + os.sep):
        raise Refusal(f"{path} is a link that leads out of the worktree, so it is not opened.")
    names = (os.path.basename(word.strip("'\"")) for word in program.name.split())
    words = next((AT_LINE[name] for name in names if name in AT_LINE), ("{path}",))
    arguments = [word.format(path=file, line=line) for word in words]
    return replace(program, command=["/bin/sh", "-c", f'{program.name} "$@"', "editor", *arguments])
