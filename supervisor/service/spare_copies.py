"""Stores the copies that a remote worker sends of files which no checkpoint holds."""

import os
import shutil
from pathlib import Path

from ..core import pools
from ..core.checkpoint import path_bytes
from ..launch.contract import WorkerError
from ..protocol import messages as m
from .live_job import LiveJob


def store(live: LiveJob, worker: str, piece: m.SparePiece, content: bytes) -> None:
    """A copy replaces the earlier one only when it is whole."""
    if not {"", ".", ".."}.isdisjoint(piece.path.split("/")):
        raise WorkerError(f"its worker sent a file for {piece.path!r}")
    job_folder = Path(live.job.plan.place.folder)
    draft, folder = job_folder / "spare.new", job_folder / "aside" / f"from-{worker.replace('/', '-')}"
    with draft.open("ab" if piece.offset else "wb") as file:
        file.write(content)
    if not piece.last:
        return
    if not folder.exists():
        live.append(pools.spare_copies_begin(str(folder)))
    copy = folder / os.fsdecode(path_bytes(piece.path))
    _make_way(copy)
    draft.chmod(piece.mode & 0o777 | 0o600)
    draft.replace(copy)


def _make_way(copy: Path) -> None:
    """Since an earlier copy, the agent may have put a folder in a file's place, or the reverse."""
    if copy.is_dir():
        shutil.rmtree(copy)
    for above in copy.parents:
        if above.is_file():
            above.unlink()
    copy.parent.mkdir(parents=True, exist_ok=True)
