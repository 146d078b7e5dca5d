"""Finds the secrets that a job's bundle would hold. Files, commits and commands stay exact, so none is masked."""

import tempfile
from collections.abc import Iterator, Sequence

from ..core.checkpoint import GITLINK, File
from ..protocol.text import headline
from ..protocol.types import NeedsConfirmation
from ..store import diffs, raw
from ..store.reader import Reader
from ..system import blobs, packs
from ..system.git import stream
from ..system.secrets import Mask

LOGGED_AT_ONCE = 1_000_000  # bytes


def require_none(reader: Reader, job: int, pinned: set[str], published: Sequence[str]) -> None:
    """`pinned` are the git objects that go along, but for the history of the `published` commits."""
    mask = diffs.mask(reader, job)
    places = [
        *_in_blobs(reader, job, mask),
        *_in_commits(reader.row(job).repo, pinned, published, mask),
        *(["a command"] if any(mask.count(event.body) for event in raw.events(reader, job)) else []),
    ]
    if places:
        raise NeedsConfirmation(
            f"The bundle of job {job} would hold a secret, in {headline(', '.join(dict.fromkeys(places)), 400)}. "
            "It has every version of each file, and cannot be masked."
        )


def _in_blobs(reader: Reader, job: int, mask: Mask) -> Iterator[str]:
    """A secret that the base's file had already is no news to a clone."""
    for blob, data in raw.blobs(reader, job):
        if not (found := mask.count(blobs.unpack(data).decode(errors="replace"))):
            continue
        first_versions = raw.first_versions(reader, job, blob)
        if not first_versions:
            yield "a step's text"
        for path, first in first_versions.items():
            in_base = [first.blob] if isinstance(first, File) and first.mode != GITLINK else []
            contents = diffs.contents(reader, job, in_base)
            if found > sum(mask.count(content.decode(errors="replace")) for _, content in contents):
                yield path


def _in_commits(repo: str, pinned: set[str], published: Sequence[str], mask: Mask) -> Iterator[str]:
    commits = [name for name, kind in packs.kinds(repo, pinned).items() if kind == "commit"]
    revisions = "".join(f"{line}\n" for line in [*commits, *(f"^{name}" for name in published)])
    patches = ("--patch", "--root", "--text", "--unified=0", "--no-color", "--no-ext-diff", "--no-textconv")
    with tempfile.TemporaryFile() as log:
        stream(
            repo,
            "log",
            "--stdin",
            *patches,
            "--format=commit %H%n%w(0,1,1)%B",
            input=revisions.encode(),
            output=log,
        )
        log.seek(0)
        commit, added, size = "", list[bytes](), 0
        for line in log:
            if line.startswith(b"commit ") or size > LOGGED_AT_ONCE:
                yield from _if_secret(commit, added, mask)
                added, size = [], 0
            if line.startswith(b"commit "):
                commit = line[:15].decode()
            elif line.startswith((b"+", b" ")):  # an added line, or one of the message
                added.append(line[1:])
                size += len(line)
        yield from _if_secret(commit, added, mask)


def _if_secret(place: str, lines: list[bytes], mask: Mask) -> list[str]:
    return [place] if mask.count(b"".join(lines).decode(errors="replace")) else []
