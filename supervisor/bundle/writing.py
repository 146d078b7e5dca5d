"""Writes a job as a bundle. It only reads, so the supervisor may be down, or the job at work."""

import json
import os
import shutil
import stat
import tempfile
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import IO

from ..core.checkpoint import GAPS
from ..protocol.text import digest, headline
from ..protocol.types import MOVING, Refusal
from ..protocol.version import VERSION
from ..store import effects, jobs, raw
from ..store.reader import Reader
from ..system import blobs, faults, packs
from ..system.git import git
from . import container, secrets
from .container import CHUNK, Unsound, Writer, at_most
from .validation import is_inside

SMALL_HISTORY = 4_000_000  # bytes on disk, up to which a repository with no remote goes along whole
SECRETS = "A bundle is exact, not masked, so it can hold secrets. Pass it on as you would the repository."


def save(
    reader: Reader, job: int, path: Path, *, replace: bool = True, with_secrets: bool = False
) -> list[str]:
    """Write a bundle to a file, which is its owner's alone and appears whole or not at all. Returns notices."""
    target = Path(os.path.realpath(path))
    try:
        if path.exists() and not path.is_file():  # a pipe or a device
            with path.open("wb") as file:
                return write_to_stream(reader, job, file, with_secrets=with_secrets)
        with _draft_beside(target) as draft:
            with open(draft, "xb", opener=partial(os.open, mode=0o600)) as file:
                notices = _write(reader, job, file, with_secrets=with_secrets)
                file.flush()
                os.fsync(file.fileno())
            faults.reach("export.written")
            if not replace:
                target.touch(0o600, exist_ok=False)
            draft.replace(target)
    except OSError as error:
        raise Refusal(f"Cannot write {path}: {error.strerror}. Name another file.") from None
    return notices


@contextmanager
def _draft_beside(target: Path) -> Generator[Path]:
    """A killed export leaves its draft, which can hold secrets. Git ignores that, and the next export removes it."""
    prefix = f".outlast-{digest(target.name)[:8]}-"
    for left in target.parent.glob(f"{prefix}*"):
        shutil.rmtree(left, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=prefix, dir=target.parent) as folder:
        Path(folder, ".gitignore").write_text("*\n")
        yield Path(folder, "bundle")


def write_to_stream(reader: Reader, job: int, stream: IO[bytes], *, with_secrets: bool = False) -> list[str]:
    """Write a bundle to a stream, once the whole has been made. Returns notices."""
    if stream.isatty():
        raise Refusal("A bundle is not text, and that is a terminal. Name a file.")
    with tempfile.TemporaryFile() as whole:
        notices = _write(reader, job, whole, with_secrets=with_secrets)
        if stat.S_ISREG(os.fstat(stream.fileno()).st_mode):
            os.fchmod(stream.fileno(), 0o600)
        whole.seek(0)
        shutil.copyfileobj(whole, stream)
    return notices


def _write(reader: Reader, job: int, file: IO[bytes], *, with_secrets: bool) -> list[str]:
    view = jobs.summary(reader, job)
    _require_movable(reader, job)
    repo, base = view.repo, view.base
    wanted = {base, *reader.pins(job)}
    if not os.path.isdir(repo) or wanted - packs.present(repo, wanted):
        raise Refusal(
            f"{repo} lacks commits of job {job}. Put it back as it was; `outlast verify` names them."
        )
    wanted |= packs.present(repo, raw.landed_commits(reader, job))
    needs = _published(repo, base)
    if not with_secrets:
        secrets.require_none(reader, job, wanted, needs)
    ledger = [asdict(entry) for entry in effects.entries(reader, job)]
    about = {"outlast": VERSION, "needs": needs, "effects": ledger}
    try:
        writer = Writer(file)
        writer.add("about", blobs.pack(json.dumps(about).encode()))
        for page in _pages(reader, job):
            writer.add("events", blobs.pack(page))
        _add_blobs(writer, reader, job)
        with tempfile.TemporaryFile() as pack:
            packs.write(repo, sorted(wanted), needs, pack)
            size = pack.seek(0, os.SEEK_END)
            pack.seek(0)
            writer.add_stream("pack", iter(partial(pack.read, CHUNK), b""), size)
        writer.finish()
    except Unsound as unsound:
        raise Refusal(f"Job {job} {unsound}.") from None
    return [SECRETS, *_left_out(reader, job, moving=view.status in MOVING or view.working)]


def _require_movable(reader: Reader, job: int) -> None:
    reader.require_checkpoints(job)
    plan = reader.plan(job)
    waits = plan.after and not raw.has_parent_files(reader, job)
    if waits or not reader.git_state(job, reader.latest(job)):
        raise Refusal(f"Job {job} has not begun, so there is nothing to carry. Export it once it has.")
    for stage in plan.workflow.stages:
        if stage.file and not is_inside(os.path.normpath(stage.file).encode()):
            raise Refusal(
                f"Job {job} waits for {stage.file}, outside its worktree, which no bundle may name. "
                'In a job that is to move, wait with `run = "test -e FILE"`.'
            )


def _published(repo: str, base: str) -> list[str]:
    """The commits that any clone can be expected to have or to fetch: the newest under the base that a remote has."""
    listed = git(repo, "rev-list", "--boundary", base, "--not", "--remotes", "--").decode().split()
    if edge := [name[1:] for name in listed if name.startswith("-")]:
        return edge
    if not listed or git(repo, "rev-parse", "--is-shallow-repository").startswith(b"true"):
        return [base]
    return (
        [] if int(git(repo, "rev-list", "--objects", "--disk-usage", base, "--")) <= SMALL_HISTORY else [base]
    )


def _pages(reader: Reader, job: int) -> Iterator[bytes]:
    """The history in pages, whose every line is an event's time and its JSON."""
    page, size = bytearray(), 0
    for seq, at, body in raw.events(reader, job):
        line = f"{at!r} {body}\n".encode()
        size += len(line)
        at_most(container.MOST_EVENTS, seq, "events")
        at_most(container.MOST_HISTORY, size, "bytes of events")
        at_most(container.MOST_IN_MEMORY, len(line), "bytes in one event")
        if page and len(page) + len(line) > CHUNK:
            yield bytes(page)
            page.clear()
        page += line
    yield bytes(page)


def _add_blobs(writer: Writer, reader: Reader, job: int) -> None:
    inflated = 0
    for blob, data in raw.blobs(reader, job):
        inflated += container.declared_size(data)
        at_most(container.MOST_INFLATED, inflated, "bytes of files and texts")
        writer.add("blob", data, blob)


def _left_out(reader: Reader, job: int, *, moving: bool) -> Iterator[str]:
    checkpoint = reader.checkpoint(job)
    assert checkpoint
    if gaps := [path for path, entry in checkpoint.paths.items() if entry in GAPS]:
        yield f"In no checkpoint, and so not in the bundle: {headline(', '.join(gaps))}"
    if moving:
        yield (
            f"Job {job} goes on here, and the bundle will not know of its later effects. "
            f"To move it, `outlast pause {job}` and export it again."
        )
