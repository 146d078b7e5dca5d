"""What a person has typed and not sent. It is kept on disk, so that leaving the screen loses nothing."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ..protocol.types import Refusal
from ..system import checkouts
from ..system.secrets import Mask, mask_for_words
from .client import Client

if TYPE_CHECKING:
    from .takeover import TerminalProgram

NEW_JOB = "new"


def of_job(job: int) -> str:
    return f"job-{job}"


def load(client: Client, name: str) -> str:
    with suppress(FileNotFoundError):
        return _path(client, name).read_text("utf-8-sig", "replace")
    return ""


def mask_for(client: Client, folder: str) -> Mask:
    """The mask that a text gets when it is sent. Making it reads the .env files of the folder's checkout."""
    return mask_for_words(client.env, checkouts.top_of(folder))


def remove_sent(client: Client, name: str, masked: str) -> None:
    """Keep only what has been typed since."""
    save(client, name, load(client, name).removeprefix(masked))


def save(client: Client, name: str, masked: str) -> None:
    if masked:
        partial = _made(client, name).with_suffix(".partial")
        partial.write_text(masked, "utf-8", "replace")
        partial.replace(_path(client, name))
    else:
        _path(client, name).unlink(missing_ok=True)


def editor(client: Client, name: str) -> "TerminalProgram":
    """The person's editor, on a draft."""
    from .takeover import TerminalProgram  # reading a draft does without the commands

    program = client.env.get("VISUAL") or client.env.get("EDITOR")
    if not program:
        raise Refusal("No editor is set. Set VISUAL or EDITOR.")
    path = _made(client, name)
    command = ["/bin/sh", "-c", f'{program} "$1"', "editor", str(path)]
    return TerminalProgram(0, program, command, str(path.parent), dict(client.env))


def _path(client: Client, name: str) -> Path:
    return client.home.drafts / f"{name}.md"


def _made(client: Client, name: str) -> Path:
    client.home.make()
    client.home.drafts.mkdir(exist_ok=True)
    return _path(client, name)
