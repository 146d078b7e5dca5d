"""A new worktree's first scan goes by git's index, and still finds each file whose bytes are not its blob's."""

import os

import pytest
from outlast.supervisor.workspace import files, submodules

from .job import Job, git, make_repository, write
from .test_poller import let_the_clock_tick, rewrite_keeping_size_and_time
from .test_scan import spy

FILES = {"plain.txt": "one\n", "odd\n name": "two\n", "src/run": "$Id$\n"}


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Returns the paths that a first scan read, and its changes. `meanwhile` acts just after the checkout."""

    def start(attributes="", settings=(), meanwhile=lambda root: None):
        repo = make_repository(tmp_path / "new", FILES)
        write(repo, {".gitattributes": attributes})
        git(repo, "add", ".gitattributes")
        git(repo, "commit", "-qm", "attributes")
        for name, value in settings:
            git(repo, "config", name, value)
        job = Job(repo)

        def after_checkout(_):
            let_the_clock_tick(tmp_path)
            meanwhile(job.root)
            let_the_clock_tick(tmp_path)
            return []

        monkeypatch.setattr(submodules.Submodules, "update", after_checkout)
        job.open()
        read = spy(monkeypatch, files, "read")
        changes = job.scan()
        job.close()
        assert all(job.stored(path) == (job.root / path).read_bytes() for path in changes)
        return {os.path.relpath(os.fsdecode(path), job.root) for path in read}, set(changes)

    return start


def test_what_git_wrote_as_it_is_goes_unread(start):
    assert start("* text=auto\n*.txt eol=lf -filter\n", [("core.autocrlf", "input")]) == (set(), set())


def test_an_edit_during_the_checkout_is_found(start):
    found = start(meanwhile=lambda root: rewrite_keeping_size_and_time(root / "plain.txt"))
    assert found == ({"plain.txt"}, {"plain.txt"})


@pytest.mark.parametrize(
    ("attributes", "settings", "changed"),
    [
        ("*.txt eol=crlf", [], {"plain.txt"}),
        ("*.txt text", [("core.eol", "crlf")], {"plain.txt"}),
        ("", [("core.autocrlf", "yes")], set(FILES)),
        ("run ident", [], {"src/run"}),
        ("*.txt working-tree-encoding=UTF-16LE", [], {"plain.txt"}),
        ("* filter=loud", [("filter.loud.smudge", "tr a-z A-Z")], {*FILES, ".gitattributes"}),
    ],
)
def test_what_git_converted_is_recorded(start, attributes, settings, changed):
    assert start(attributes, settings)[1] == changed
