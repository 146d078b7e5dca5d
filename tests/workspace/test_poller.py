"""Without inotify, a scan that follows the poller finds what a full scan finds."""

import os
import random
import shutil

import pytest
from outlast.supervisor.system import pids
from outlast.supervisor.workspace import manifest, poller

from .job import Job, write

PATHS = ["a.txt", "new", "src/b.py", "src/new", "src/deep/c.py", "src/deep/more/d", "other/e", "src/x.log"]


@pytest.fixture
def polled(repo, monkeypatch):
    """Times count as settled at once, so that the poller has to rely on them."""
    monkeypatch.setattr(pids, "LINUX", False)
    monkeypatch.setattr(manifest, "SETTLED_NS", 0)
    job = Job(repo).start()
    yield job
    job.close()


def let_the_clock_tick(folder):
    probe = folder / "probe"
    probe.touch()
    began = probe.stat().st_ctime_ns
    while probe.stat().st_ctime_ns == began:
        probe.touch()


def rewrite_keeping_size_and_time(path):
    before = path.stat()
    path.write_bytes(bytes(byte ^ 1 for byte in path.read_bytes()))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def swap_with_src(path):
    src, spare = path.parent.parent / "src", path.parent.parent / "spare"
    if path.parent.name == "other":
        for old, new in ((src, spare), (path.parent, src), (spare, path.parent)):
            old.rename(new)


MOVES = [
    lambda path: write(path.parent, {path.name: str(random.random())}),
    lambda path: write(path.parent, {path.name: str(random.random())}),
    lambda path: write(path.parent, {".gitignore": random.choice(["new\n", "deep/\n", ""])}),
    rewrite_keeping_size_and_time,
    swap_with_src,
    lambda path: path.unlink(),
    lambda path: path.chmod(path.stat().st_mode ^ 0o100),
    lambda path: path.symlink_to("a.txt"),
    lambda path: path.parent.name == "deep" and shutil.rmtree(path.parent),
]


def test_after_random_changes_a_full_scan_finds_nothing_more(polled, tmp_path):
    random.seed(0)
    found = 0
    for _ in range(150):
        let_the_clock_tick(tmp_path)
        for _ in range(random.randint(1, 3)):
            try:
                random.choice(MOVES)(polled.root / random.choice(PATHS))
            except OSError:  # the path is not of the kind that this move needs
                continue
        let_the_clock_tick(tmp_path)
        found += len(polled.workspace.scan().changes)
        assert polled.workspace.scan(full=True).changes == ()
    assert found > 50


def test_it_names_only_what_changed_and_anything_too_young_to_trust(tmp_path, monkeypatch):
    write(tmp_path, {"top/src/a": "1", "top/src/b": "1"})
    watching = poller.Poller(os.fsencode(tmp_path / "top") + b"/")

    def look_after_watching():
        watching.watch(b"")
        watching.watch(b"src")
        return watching.changed_paths()

    monkeypatch.setattr(manifest, "SETTLED_NS", 10**15)
    assert look_after_watching() is None
    monkeypatch.setattr(manifest, "SETTLED_NS", 0)
    let_the_clock_tick(tmp_path)
    assert look_after_watching() == set()
    rewrite_keeping_size_and_time(tmp_path / "top/src/b")
    assert watching.changed_paths() == {b"src/b"}
    monkeypatch.setattr(manifest, "SETTLED_NS", 10**15)
    (tmp_path / "top/src/a").write_text("2")
    assert watching.changed_paths() >= {b"src/a"} and watching.changed_paths() >= {b"src/a"}
    (tmp_path / "top/src/c").touch()
    assert watching.changed_paths() == {b"src"}
