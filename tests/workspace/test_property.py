"""Random file and git operations, judged by a plain byte copy. Run with -s to see the counts."""

import functools
import hashlib
import os
import shutil
import tempfile
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test
from outlast.supervisor.core.checkpoint import File, path_bytes
from outlast.supervisor.workspace import manifest

from .job import LIMIT, Job, git, make_repository, write

BASE = {"a": "a\n", "d/a": "da\n", "d/e/x.log": "log\n", "e/d": "ed\n", ".gitattributes": "* text=auto\n"}
NAMES = st.sampled_from(["a", "d", "e", "d", "e", "x.log", "A", "-n\n é", "\udcff\\*"])
PATHS = st.lists(NAMES, min_size=1, max_size=3).map("/".join)
FOLDERS = st.sampled_from([".", "d", "e", "d/e"])
CONTENTS = st.sampled_from([b"", b"a\n", b"b\n", b"dos\r\n", b"\0\xff", b"x" * (LIMIT + 1)]) | st.binary()
RULES = st.lists(st.sampled_from(["*.log", "d/", "/e", "a", "!a", "!x.log", "d/*", "*"]), max_size=2)
PICK = st.integers(0, 999)
COMMANDS = [
    *("add -A", "add -Af", "add -N .", "commit -qam work", "commit -q --amend -m again", "status"),
    *("reset -q", "reset -q --hard", "reset -q --hard HEAD~", "reset -q --soft HEAD~", "rm -rq --cached d"),
    *("checkout -q --detach", "checkout -qB other", "merge --abort", "rebase --abort", "rebase --skip"),
]
OPERATIONS = {
    "create": [PATHS, CONTENTS],
    "edit": [PICK, CONTENTS],
    "chmod": [PICK, st.sampled_from([0o755, 0o600, 0o644])],
    "delete": [PICK],
    "rename": [PICK, PATHS],
    "symlink": [PATHS, st.sampled_from(["a", "d", "nowhere"])],
    "ignore": [FOLDERS, RULES],
    "run_git": [st.sampled_from(COMMANDS)],
    "nest": [st.sampled_from(["d", "e", "d/e"]), st.booleans()],
    "conflict": [st.sampled_from(["merge", "rebase", "cherry-pick"])],
    "collect_garbage": [],
}
# The rarer ones cost many git processes, or force a full scan and so leave inotify untested.
WEIGHTED = [*OPERATIONS, *["create", "edit", "chmod", "delete", "rename", "symlink", "run_git"] * 3, "ignore"]
OPERATION = st.sampled_from(WEIGHTED).flatmap(lambda name: st.tuples(st.just(name), *OPERATIONS[name]))
WORK = st.lists(OPERATION, min_size=6, max_size=24)
LONG = "OUTLAST_EXAMPLES" in os.environ
counts = Counter()


class Truth(NamedTuple):
    files: dict  # all that is on disk
    covered: dict
    git: tuple


def under(path, tops):
    return any(path == top or path.startswith(top + "/") for top in tops)


class Worktree(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.scratch = Path(tempfile.mkdtemp(dir=os.environ["HOME"]))
        self.job = Job(make_repository(self.scratch / "repo", BASE))
        self.root, self.truths = self.job.root, []
        self.job.open()
        self.git_dir = Path(self.job.git("rev-parse", "--absolute-git-dir"))
        self.twin = Job(self.job.repo, watch=False)  # the same worktree, by full scans alone
        self.twin.open()
        self.scan()

    def teardown(self):
        self.job.close()
        shutil.rmtree(self.scratch)

    # The oracle

    def entries(self, *kinds):
        paths = self.job.steps[-1].paths
        return {os.fsdecode(path_bytes(path)) for path, entry in paths.items() if entry in kinds}

    def truth(self):
        """Git lists what is not ignored in a copy that has no nested `.git` to stop at."""
        files, copy = self.job.files(), self.scratch / "copy"
        shutil.rmtree(copy, ignore_errors=True)
        write(copy, {name: file[1] if name.endswith(".gitignore") else b"" for name, file in files.items()})
        copy.mkdir(exist_ok=True)
        listing = ["ls-files", "-oz", "--exclude-standard"]
        plain = set(git(copy, f"--git-dir={empty_repository()}", "--work-tree=.", *listing).split("\0"))
        index = self.job.git("ls-files", "-sz")
        tracked = {line.partition("\t")[2] for line in index.split("\0")}
        for folder, folders, _ in os.walk(self.root):
            if ".git" in folders:
                folders.remove(".git")
                nested = os.path.relpath(folder, self.root)
                if not under(nested, self.entries("ignored")):  # an ignored repository is not entered
                    tracked |= {f"{nested}/{name}" for name in git(folder, "ls-files", "-z").split("\0")}
        kept = self.entries("kept")
        names = {name for name in (plain | tracked) & files.keys() if not under(name, kept)}
        marks = [
            (self.git_dir / name).exists() for name in ("MERGE_HEAD", "CHERRY_PICK_HEAD", "rebase-merge")
        ]
        covered = {name: files[name] for name in names if len(files[name][1]) <= LIMIT}
        return Truth(files, covered, (self.job.git("rev-parse", "HEAD"), index, marks))

    def recorded(self):
        """The latest checkpoint's files, from the store and the base alone."""
        files = {name: (0o100644, text.encode()) for name, text in BASE.items()}
        blobs = base_blobs() | self.job.blobs
        for path, entry in self.job.steps[-1].paths.items():
            files[os.fsdecode(path_bytes(path))] = isinstance(entry, File) and (entry.mode, blobs[entry.blob])
        return {name: file for name, file in files.items() if file}

    def scan(self, restored=False):
        hidden = self.entries("kept", *["ignored"] * restored) if self.truths else set()
        self.job.scan()
        if restored:
            self.twin.steps = list(self.job.steps)
            self.twin.open()
        self.twin.scan()
        assert not self.twin.delta if restored else self.twin.delta == self.job.delta
        assert all(under(path, hidden) for path in self.entries("kept"))
        truth = self.truth()
        assert self.recorded() == truth.covered
        assert self.job.steps[-1].git.head == truth.git[0]
        self.truths.append((truth, self.entries("ignored", "kept", "large")))
        counts["checkpoints"] += 1
        return truth

    # What Outlast does

    @rule(work=WORK)
    def checkpoint(self, work):
        self.perform(work)

    @rule(work=WORK, picks=st.lists(PICK, min_size=1, max_size=3))
    def rewind(self, work, picks):
        self.perform(work)
        for pick in picks:
            self.restore(pick)

    def restore(self, pick):
        before = self.truths[-1][0]
        step = pick % len(self.truths)
        (target, spared), aside = self.truths[step], self.job.folder / "aside"
        shutil.rmtree(aside, ignore_errors=True)
        self.job.workspace.restore(self.job.steps[-1], self.job.steps[step])
        after, moved = self.scan(restored=True), self.job.aside()
        assert target.covered.items() <= after.files.items()
        assert after.git == target.git
        # No checkpoint holds a nested repository's own `.git`, so a restore cannot bring one back.
        assert replace(self.job.steps[-1].git, nested=()) == replace(self.job.steps[step].git, nested=())
        for name in after.files.keys() - target.covered.keys():
            if name not in before.files:  # a file that was too large to store comes back as the index has it
                assert len(target.files[name][1]) > LIMIT
                assert name not in self.job.git("ls-files", "-mz").split("\0")
                assert name in self.job.git("ls-files", "-z").split("\0")
                continue
            assert after.files[name] == before.files[name]
            assert under(name, spared) or name not in before.covered
        for name in before.files.keys() - before.covered.keys():
            assert after.files.get(name) == before.files[name] or moved[name] == before.files[name][1]
        assert all(name in after.files for name in before.files if under(name, spared))
        assert moved.keys().isdisjoint(before.covered)
        counts["restores"] += 1

    @rule(work=WORK)
    def commit(self, work):
        before = self.perform(work)
        notices = self.job.workspace.commit("stage", self.job.every_change())
        assert self.scan().files == before.files
        assert notices or self.job.git("status", "--porcelain", "--ignore-submodules=dirty") == ""
        counts["stage commits"] += 1

    @rule(work=WORK, pick=PICK)
    def reopen(self, work, pick):
        self.job.open()
        self.rewind(work, [pick])

    @rule(work=WORK)
    def rebuild(self, work):
        before = self.perform(work)
        shutil.rmtree(self.root)
        self.job.open()
        after = self.scan(restored=True)
        assert before.covered.items() <= after.files.items() and after.git == before.git
        counts["rebuilds"] += 1

    # What an agent does

    def perform(self, work):
        for name, *arguments in work:
            getattr(self, name)(*arguments)
        counts["operations"] += len(work)
        return self.scan()

    def existing(self, pick):
        names = sorted({str(part) for name in self.job.files() for part in (name, *Path(name).parents[:-1])})
        return self.root / names[pick % len(names)] if names else self.clear("a")

    def remove(self, path):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)

    def folder(self, name):
        """Make a real folder, whatever is in its way."""
        path = self.root
        for part in Path(name).parts:
            path /= part
            if path.is_symlink() or path.is_file():
                path.unlink()
            path.mkdir(exist_ok=True)
        return path

    def clear(self, name):
        path = self.folder(Path(name).parent) / Path(name).name
        self.remove(path)
        return path

    def create(self, path, content):
        self.clear(path).write_bytes(content)

    def edit(self, pick, content):
        path = self.existing(pick)
        if path.is_file() and not path.is_symlink() and not path.name.startswith(".git"):
            was = path.stat()
            path.write_bytes(content)
            os.utime(path, ns=(was.st_atime_ns, was.st_mtime_ns))

    def chmod(self, pick, mode):
        path = self.existing(pick)
        if path.is_file() and not path.is_symlink():
            path.chmod(mode)

    def delete(self, pick):
        self.remove(self.existing(pick))

    def rename(self, pick, to):
        source, destination = self.existing(pick), self.clear(to)
        if source.parent.resolve() == source.parent:
            with suppress(OSError):  # into itself, or it was cleared away
                source.rename(destination)

    def symlink(self, path, to):
        self.clear(path).symlink_to(to)

    def ignore(self, folder, rules):
        self.clear(f"{folder}/.gitignore").write_text("\n".join(rules))

    def nest(self, folder, commit):
        path = self.folder(folder)
        git(path, "init", "-q", "--template=")
        if commit:
            git(path, "add", "-Af", check=False)
            git(path, "commit", "-qm", "inner", check=False)

    def run_git(self, command):
        self.job.git(*command.split(), check=False)

    def conflict(self, verb):
        tips = []
        for side in ("theirs", "ours"):
            self.clear("clash").write_text(f"{side} {len(self.truths)}\n")
            for command in ("add -u", "add -f clash", f"commit -qm {side}"):
                self.job.git(*command.split(), check=False)
            tips.append(self.job.git("rev-parse", "HEAD"))
            if side == "theirs":
                self.job.git("reset", "-q", "--hard", "HEAD~", check=False)
        self.job.git(verb, tips[0], check=False)
        counts["conflicts"] += bool(self.job.git("ls-files", "-u"))

    def collect_garbage(self):
        self.job.git("reflog", "expire", "--expire=now", "--all")
        self.job.git("gc", "-q", "--prune=now")


def empty_repository():
    return Path(os.environ["HOME"], "empty.git")


@functools.cache
def base_blobs():
    contents = [text.encode() for text in BASE.values()]
    return {hashlib.sha1(b"blob %d\0%s" % (len(data), data)).hexdigest(): data for data in contents}


@pytest.mark.slow
@pytest.mark.timeout(0 if LONG else 300)
def test_checkpoints_and_restores_match_a_byte_copy(tmp_path, monkeypatch):
    monkeypatch.setattr(manifest, "SETTLED_NS", 30_000_000)  # or no file here would live to be trusted
    git(tmp_path, "init", "-q", "--bare", "--template=", empty_repository())
    run_state_machine_as_test(Worktree, settings=settings(stateful_step_count=20 if LONG else 4))
    print(f"\n{dict(counts)}")
    assert counts["restores"] and counts["conflicts"]
