import ctypes
import errno
import mmap
import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from outlast.supervisor.core.checkpoint import File
from outlast.supervisor.workspace import files, manifest, scan, watcher
from outlast.supervisor.workspace.errors import WorkspaceError

from .job import Job, git, write

linux = pytest.mark.skipif(sys.platform != "linux", reason="inotify is Linux's")


def spy(monkeypatch, owner, name):
    """The first argument of each call."""
    calls, real = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *args, **more: calls.append(args[0]) or real(*args, **more))
    return calls


@pytest.fixture
def watched(repo):
    job = Job(repo).start()
    yield job
    job.close()


def test_a_change_has_the_bases_file_as_its_before(job):
    job.step({"a.txt": "new"})
    [change] = job.delta.changes
    assert change.before == File(0o100644, job.git("rev-parse", "HEAD:a.txt"))
    assert change.after == File(0o100644, job.git("hash-object", "a.txt"))
    assert job.blobs == {change.after.blob: b"new"}


def test_an_ignored_folder_is_listed_once_and_never_walked(job, monkeypatch):
    write(job.root, {"cache/deep/x": "x"})
    listed = spy(monkeypatch, os, "listdir")
    assert job.scan() == {"cache": "ignored"} and job.scan(full=True) == {}
    assert not [path for path in listed if b"/job/cache" in path]


def test_tracking_covers_an_ignored_file(job):
    job.step({"cache/x": "x", "cache/y": "y"})
    job.git("add", "-f", "cache/x")
    assert job.scan().keys() == {"cache", "cache/x", "cache/y"}
    assert job.stored("cache/x") == b"x" and job.steps[-1].paths["cache/y"] == "ignored"
    job.git("reset", "-q")
    assert job.scan() == {"cache": "ignored", "cache/x": None, "cache/y": None}


def test_rules_outside_the_worktree_count_at_once(job, tmp_path):
    job.step({"one": "1", "two": "2", "three": "3"})
    write(job.repo, {".git/info/exclude": "one\n"})
    assert job.scan() == {"one": "ignored"}
    write(tmp_path, {".config/git/ignore": "two\n"})
    assert job.scan() == {"two": "ignored"}
    write(tmp_path, {"rules": "two\nthree\n"})
    git(job.repo, "config", "--global", "core.excludesFile", "~/rules")
    assert job.scan() == {"three": "ignored"}


def test_a_failed_save_forgets_nothing(job, monkeypatch):
    class Full(dict):
        def __setitem__(self, *_):
            raise OSError(errno.ENOSPC, "full")

    monkeypatch.setattr(manifest, "SETTLED_NS", -1)
    write(job.root, {"a.txt": "new"})
    job.blobs = Full()
    with pytest.raises(OSError, match="full"):
        job.scan()
    job.blobs = {}
    assert job.scan().keys() == {"a.txt"} and job.stored("a.txt") == b"new"


@pytest.mark.parametrize("state", ["newer than the store", "damaged"])
def test_the_manifest_is_only_a_cache(job, monkeypatch, state):
    monkeypatch.setattr(manifest, "SETTLED_NS", -1)
    job.step({"a.txt": "new"})
    job.close()
    del job.steps[-1]
    job.blobs.clear()
    if state == "damaged":
        write(job.folder, {"manifest": "junk"})
    assert job.start().stored("a.txt") == b"new"


def test_the_cached_manifest_spares_reading(job, monkeypatch):
    monkeypatch.setattr(manifest, "SETTLED_NS", -1)
    job.scan(full=True)
    read = spy(monkeypatch, files, "read")
    job.start()
    assert read == []


def test_a_rewrite_with_the_same_size_and_mtime(job):
    for content in "12345":
        write(job.root, {"a.txt": content})
        os.utime(job.root / "a.txt", (1, 1))
        assert job.scan().keys() == {"a.txt"}


def test_hard_links(job, tmp_path):
    os.link(job.root / "a.txt", job.root / "src/twin")
    write(job.root, {"src/twin": "one"})
    assert job.scan().keys() == {"a.txt", "src/twin"}
    os.link(job.root / "a.txt", tmp_path / "outside")
    write(tmp_path, {"outside": "two"})
    assert job.scan().keys() == {"a.txt", "src/twin"}


def test_a_write_through_a_memory_map(job):
    with open(job.root / "a.txt", "r+b") as file, mmap.mmap(file.fileno(), 0) as memory:
        memory[0:1] = b"z"
    assert job.scan().keys() == {"a.txt"}


def test_pipes_block_nothing(job):
    os.mkfifo(job.root / "pipe")
    assert job.scan() == {"pipe": "special"}
    os.mkfifo(job.root / "src/.gitignore")
    with pytest.raises(WorkspaceError, match="named pipe"):
        job.scan()


def test_scans_while_files_churn_end_exact(job):
    churn = """for n in $(seq 150); do
        mkdir -p d/e; echo $n > d/e/f; echo $n >> a.txt; mv d m; ln -s m d; rm d; mkfifo d; rm d
        echo $n > d; rm d; mv m/e src/e$((n % 3))-$n; rm -r m; echo "e$((n % 3))*" > src/.gitignore
    done; rm src/.gitignore"""
    writer = threading.Thread(target=subprocess.run, args=[["sh", "-ec", churn]], kwargs={"cwd": job.root})
    writer.start()
    while writer.is_alive():
        job.scan()
    step, expected = job.step(), job.files()
    assert job.scan(full=True) == {} and len(expected) == 154
    job.rewind(0)
    job.rewind(step)
    assert job.files() == expected


@linux
def test_the_usual_scan_runs_no_git_and_touches_only_what_changed(watched, monkeypatch):
    watched.step({"untracked": "1"})
    write(watched.root, {"untracked": "2", "src/b.py": "2"})
    spawned, statted = spy(monkeypatch, subprocess, "Popen"), spy(monkeypatch, os, "lstat")
    assert watched.scan().keys() == {"untracked", "src/b.py"}
    assert spawned == []
    assert {os.path.basename(path) for path in statted} == {b"untracked", b"b.py", b"git"}


@linux
def test_queue_overflow(watched):
    room = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())
    for _ in range(room // 2 + 1):  # the kernel merges only events that repeat the last
        os.utime(watched.root / "a.txt")
        os.utime(watched.root / "src/b.py")
    write(watched.root, {"src/deep/c.py": "no event", "new/x": "x"})
    assert watched.scan().keys() == {"src/deep/c.py", "new/x"}
    write(watched.root, {"new/x": "watched"})
    assert watched.scan().keys() == {"new/x"}


@linux
@pytest.mark.parametrize(("call", "error"), [("inotify_add_watch", "ENOSPC"), ("inotify_init1", "EMFILE")])
def test_when_watches_run_out_scans_take_over(watched, monkeypatch, call, error):
    def refuse(*_):
        ctypes.set_errno(getattr(errno, error))
        return -1

    monkeypatch.setattr(watcher.libc, call, refuse)
    if call == "inotify_init1":
        watched.start()
    for content in "12":
        write(watched.root, {"new/x": content})
        assert watched.scan().keys() == {"new/x"}


@linux
def test_only_small_edits_of_covered_files_are_scanned_quickly(watched):
    write(watched.root, {"a.txt": "1", "src/draft": "2"})
    os.rename(watched.root / "src/draft", watched.root / "src/b.py")
    assert [change.path for change in watched.workspace.scan_if_quick().changes] == ["a.txt", "src/b.py"]
    for act, found in [
        (lambda: write(watched.root, {"a.txt": "x" * (scan.QUICK_SIZE + 1)}), ["a.txt"]),
        (lambda: write(watched.root, {"new": "1"}), ["new"]),
        (lambda: write(watched.repo, {".git/info/exclude": "new\n"}), ["new"]),
        (lambda: watched.git("add", "a.txt"), []),
    ]:
        act()
        assert watched.workspace.scan_if_quick() is None
        assert [change.path for change in watched.workspace.scan().changes] == found
