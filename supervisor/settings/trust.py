"""Keeps the copy of a repository's .outlast.toml that the user accepted.

That file can run commands, so only the accepted copy is ever loaded.
"""

import hashlib
from pathlib import Path

from ..protocol.types import Refusal
from ..system import checkouts
from ..system.home import Home

NAME = ".outlast.toml"


def copy_of(home: Home, repo: str) -> Path:
    """Return where the accepted copy for a repository is kept."""
    return home.state / "trusted" / f"{hashlib.sha256(repo.encode()).hexdigest()[:32]}.toml"


def read(path: Path) -> str | None:
    """Read a settings file, or return None if there is none."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        return None
    except UnicodeDecodeError:
        raise Refusal(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise Refusal(f"Cannot read {path}: {error.strerror}. Mend its permissions, or remove it.") from None


def file_of(repo: str) -> Path:
    """Return the settings file that holds in a checkout: its own, or else the main checkout's."""
    own, main = Path(repo, NAME), Path(checkouts.main_folder(repo), NAME)
    return main if main.exists() and not own.exists() else own


def accepted(home: Home, repo: str) -> str | None:
    """Return the accepted text. A linked worktree has the main checkout's, unless it has accepted another."""
    own, main = read(copy_of(home, repo)), read(copy_of(home, checkouts.main_folder(repo)))
    if own is None or (main is not None and main == read(file_of(repo))):
        return main
    return own


def pending(home: Home, repo: str) -> str | None:
    """Return the file's text, if it is new or has changed since it was accepted."""
    text = read(file_of(repo))
    return None if text == accepted(home, repo) else text


def require(home: Home, repo: str) -> None:
    if pending(home, repo) is not None:
        raise Refusal(
            f"{file_of(repo)} is new or changed, and can run commands. Read it, then `outlast trust`."
        )


def accept(home: Home, repo: str, text: str) -> None:
    home.make()
    copy = copy_of(home, repo)
    copy.parent.mkdir(exist_ok=True)
    copy.with_suffix(".path").write_text(repo, "utf-8")
    copy.with_suffix(".partial").write_text(text, "utf-8")
    copy.with_suffix(".partial").replace(copy)


def trusted_repositories(home: Home) -> list[str]:
    """List the checkouts in which a file has been accepted. They may be gone."""
    return sorted(path.read_text("utf-8") for path in (home.state / "trusted").glob("*.path"))


def carry_over(home: Home, old: str, new: str) -> None:
    """Let what was accepted in a checkout that is gone hold in the one that takes its place, if nothing does."""
    text = read(copy_of(home, old))
    if text is not None and accepted(home, new) is None:
        accept(home, new, text)
