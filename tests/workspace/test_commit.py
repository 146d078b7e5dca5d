import os
import shutil
from pathlib import Path

from .job import LIMIT, git, make_repository, write
from .test_git_state import collect_garbage, diverge


def test_the_commit_is_what_git_add_would_make(job):
    git(job.repo, "config", "filter.upper.clean", "tr a-z A-Z")
    git(job.repo, "config", "core.safecrlf", "true")
    job.open()
    shutil.rmtree(job.root / "src")
    (job.root / "a.txt").chmod(0o700)
    (job.root / "link").symlink_to("a.txt")
    rules = "* text=auto\n*.up filter=upper\n"
    write(job.root, {".gitattributes": rules, "dos": "a\r\n", "f.up": "low", "src": "file", "run.log": "log"})
    assert job.commit("Do the stage") == []
    assert job.git("status", "--porcelain") == ""
    assert job.git("log", "-1", "--format=%s %P") == f"Do the stage {job.place.base}"
    assert job.steps[-1].git.head == job.git("rev-parse", job.place.branch)
    job.git("read-tree", "--empty")
    job.git("-c", "core.safecrlf=false", "add", "-A")
    assert job.git("write-tree") == job.git("rev-parse", "HEAD^{tree}")


def test_no_commit_if_nothing_differs(job):
    assert job.commit() == [] and job.git("rev-parse", "HEAD") == job.place.base


def test_a_hostile_set_up_stops_nothing(repo, new_job, tmp_path, monkeypatch):
    for hook in ("pre-commit", "post-checkout", "reference-transaction", "post-index-change"):
        write(repo, {f".git/hooks/{hook}": f"#!/bin/sh\ntouch {tmp_path}/ran\nexit 1\n"})
        (repo / ".git/hooks" / hook).chmod(0o755)
    for setting in ("commit.gpgSign true", "gpg.program false", "user.useConfigOnly true"):
        git(repo, "config", *setting.split())
    job, index = new_job(repo), (repo / ".git/index").read_bytes()
    with monkeypatch.context() as inherited:
        inherited.setenv("GIT_DIR", str(repo / ".git"))
        inherited.setenv("GIT_INDEX_FILE", str(repo / ".git/index"))
        job.start()
        for lock in ("worktrees/outlast-job/index", "worktrees/outlast-job/HEAD", "refs/heads/outlast/job"):
            write(repo, {f".git/{lock}.lock": ""})
            os.utime(repo / f".git/{lock}.lock", (1, 1))
        job.step({"a.txt": "work"})
        job.commit()
        job.rewind(0)
        job.rewind(3)
    assert job.git("show", "HEAD:a.txt") == "work"
    assert not (tmp_path / "ran").exists()
    assert git(repo, "rev-parse", "HEAD") == job.place.base and (repo / ".git/index").read_bytes() == index


def test_what_cannot_be_committed_is_named(job):
    job.git("init", "-q", "sub")
    os.mkfifo(job.root / "pipe")
    large = b"x" * (LIMIT + 1)
    write(job.root, {"sub/x": "x", "large": large, "a.txt": large, "git~1/x": "x", "new": "new"})
    assert job.commit() == [
        "not committed (the files of a nested repository): sub",
        "not committed (over the size limit): a.txt, large",
        "not committed (not a regular file): pipe",
        "not committed (git refuses the name): git~1/x",
    ]
    assert job.git("diff", "--name-status", job.place.base, "HEAD") == "A\tnew"


def test_a_large_file_that_is_only_meant_to_be_added_stays_out(job):
    write(job.root, {"big": b"x" * (LIMIT + 1), "small": "small"})
    job.git("add", "--intent-to-add", ".")
    assert job.commit() == ["not committed (over the size limit): big"]
    assert job.git("diff", "--name-only", job.place.base, "HEAD") == "small"


def test_a_merge_whose_other_side_was_pruned_is_committed_without_it(job):
    tip = diverge(job)
    job.git("merge", "side", check=False)
    job.git("branch", "-qD", "side")
    collect_garbage(job)
    job.commit()
    assert job.git("log", "-1", "--format=%P") == tip and job.git("status", "--porcelain") == ""


def test_an_untouched_large_file_and_submodule_are_no_news(repo, new_job):
    write(repo, {"large": b"x" * (LIMIT + 1)})
    git(repo, "add", "large")
    git(repo, "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},lib")
    git(repo, "commit", "-qm", "more")
    job = new_job(repo).start()
    job.step({"new": "new"})
    assert job.commit() == []
    shutil.rmtree(job.root)
    assert job.open()[1:] == []
    assert job.git("status", "--porcelain") == ""
    assert job.git("diff", "--name-status", job.place.base, "HEAD") == "A\tnew"


def test_files_in_a_submodule_are_covered_and_its_new_head_is_committed(job, tmp_path):
    library = make_repository(tmp_path / "library", {"x": "x", "tracked.log": "log"})
    job.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", library, "lib")
    assert job.scan().keys() == {".gitmodules", "lib/x", "lib/tracked.log"}
    assert job.stored("lib/tracked.log") == b"log"
    git(job.root / "lib", "commit", "-qm", "empty", "--allow-empty")
    job.commit()
    assert job.git("rev-parse", "HEAD:lib") == git(job.root / "lib", "rev-parse", "HEAD")


def test_a_detached_head_comes_back_to_the_branch(job):
    job.git("checkout", "-q", "--detach")
    head = job.git_commit({"new": "new"})
    job.commit()
    assert job.git("branch", "--show-current") == job.place.branch and job.git("rev-parse", "HEAD") == head


def test_a_merge_is_concluded(job):
    ours = diverge(job)
    job.git("merge", "side", check=False)
    write(job.root, {"a.txt": "both\n"})
    assert job.commit() == ["committed as they stand, though never marked as resolved: a.txt"]
    assert job.git("log", "-1", "--format=%P").split() == [ours, job.git("rev-parse", "side")]
    assert job.git("show", "HEAD:a.txt") == "both"
    assert not Path(job.git("rev-parse", "--git-path", "MERGE_HEAD")).exists()


def test_an_unfinished_rebase_is_named(job):
    diverge(job)
    job.git("rebase", "side", check=False)
    assert "unfinished rebase" in job.commit()[-1]
    assert job.steps[-1].git.blob is None


def test_index_flags_neither_hide_work_nor_delete_files(job):
    job.git("update-index", "--assume-unchanged", "a.txt")
    job.git("sparse-checkout", "set", "other")
    write(job.root, {"a.txt": "work"})
    job.commit()
    assert not (job.root / "src").exists()
    assert job.git("diff", "--name-status", job.place.base, "HEAD") == "M\ta.txt"


def test_a_second_commit_follows_the_change_though_no_file_has_moved(job):
    job.step({"a.txt": "work", "new.txt": "new"})

    def commit(*paths):
        job.workspace.commit("stage", paths)
        job.scan()
        assert job.git("diff", "--name-only", job.place.base, "HEAD").split() == list(paths)
        return job.git("rev-parse", job.place.branch)

    first = commit("a.txt")
    assert commit("a.txt") == first
    assert len({first, commit("a.txt", "new.txt"), last := commit("new.txt")}) == 3
    job.git("checkout", "--detach")
    job.scan()
    assert commit("new.txt") == last
    assert job.git("branch", "--show-current") == job.place.branch
