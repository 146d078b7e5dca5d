import ctypes
import os

import pytest

from .job import Job, make_repository

BASE = {"a.txt": "a\n", "src/b.py": "b\n", "src/deep/c.py": "c\n", ".gitignore": "*.log\ncache/\n"}


@pytest.fixture(autouse=True)
def own_git_settings(tmp_path, monkeypatch):
    """The code under test runs git in this process's environment."""
    for name in [name for name in os.environ if name.startswith(("GIT_", "XDG_", "EMAIL"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")


@pytest.fixture
def repo(tmp_path):
    return make_repository(tmp_path / "repo", BASE)


@pytest.fixture(params=[True, False], ids=["inotify", "scan"])
def new_job(request):
    jobs = []

    def make(repo, name="job"):
        jobs.append(Job(repo, name, watch=request.param))
        return jobs[-1]

    yield make
    for job in jobs:
        job.close()


@pytest.fixture
def job(repo, new_job):
    return new_job(repo).start()


@pytest.fixture
def permissions_apply():
    """Root reads and writes anything. For one test, this thread gives up the two capabilities for that."""
    if os.geteuid():
        yield
        return
    libc, header, sets = ctypes.CDLL(None), (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    assert libc.capget(header, sets) == 0
    effective = sets[0]
    sets[0] &= ~0b110  # CAP_DAC_OVERRIDE, CAP_DAC_READ_SEARCH
    assert libc.capset(header, sets) == 0
    yield
    sets[0] = effective
    libc.capset(header, sets)
