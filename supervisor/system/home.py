"""The folders and files in which Outlast keeps its state and configuration."""

import json
import os
import stat
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..protocol.types import Process, Refusal, require_utf8
from . import pids

LOCK_WAS_HELD = 75  # exit code of a supervisor that found another


@dataclass(frozen=True)
class Home:
    state: Path
    config: Path

    def __post_init__(self) -> None:
        require_utf8("state folder", str(self.state))

    @staticmethod
    def at(folder: Path) -> "Home":
        return Home(folder, folder / "config.toml")

    @staticmethod
    def find() -> "Home":
        """Return the folder that OUTLAST_HOME names, or else the user's XDG folders."""
        if folder := os.environ.get("OUTLAST_HOME"):
            return Home.at(Path(folder).expanduser().resolve())
        if os.path.expanduser("~") == "~":
            raise Refusal("This user has no home folder. Set HOME or OUTLAST_HOME.")
        # The XDG layout on macOS too: the space in "Application Support" breaks many build scripts.
        from platformdirs.unix import Unix

        folders = Unix("outlast")
        return Home(folders.user_data_path.resolve(), folders.user_config_path / "config.toml")

    @property
    def database(self) -> Path:
        return self.state / "outlast.db"

    @property
    def socket(self) -> Path:
        return self.state / "supervisor.sock"

    @property
    def lock(self) -> Path:
        return self.state / "supervisor.lock"

    @property
    def identity(self) -> Path:
        """The file that holds the running supervisor's pid and start time."""
        return self.state / "supervisor.json"

    @property
    def log(self) -> Path:
        return self.state / "supervisor.log"

    @property
    def approvals(self) -> Path:
        return self.state / "approvals.txt"

    @property
    def drafts(self) -> Path:
        return self.state / "drafts"

    def drafts_of(self, job: int) -> list[Path]:
        return list(self.drafts.glob(f"job-{job}.*"))

    def announce(self, supervisor: Process) -> None:
        """Tell clients which process is the supervisor."""
        partial = self.identity.with_suffix(".partial")
        partial.write_text(json.dumps(supervisor))
        partial.replace(self.identity)

    def running_supervisor(self) -> Process | None:
        with suppress(FileNotFoundError, ValueError):
            process = Process(*json.loads(self.identity.read_text()))
            return process if pids.alive(process) else None
        return None

    def live(self, job: int) -> Path:
        """Return the file that holds what a job is writing this moment."""
        return self.state / f"live-{job}.json"

    def database_size(self) -> int:
        return sum(
            path.stat().st_size for path in (self.database, self.state / "outlast.db-wal") if path.exists()
        )

    def make(self) -> None:
        """Create the state folder, private to this user, and refuse one that is shared."""
        self.state.mkdir(parents=True, exist_ok=True, mode=0o700)
        found = self.state.stat()
        if found.st_uid != os.getuid() or found.st_mode & stat.S_ISVTX:
            raise Refusal(f"{self.state} is shared or not yours. Set OUTLAST_HOME to a folder of its own.")
        self.state.chmod(0o700)
