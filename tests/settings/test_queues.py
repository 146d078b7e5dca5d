"""Which queues `serve` finds in the configuration."""

import subprocess

import pytest
from outlast.supervisor.protocol.types import Refusal
from outlast.supervisor.settings import config, queues, trust
from outlast.supervisor.system.home import Home

BUGS = '[queues.bugs]\nlabel = "outlast"\n'


@pytest.fixture
def home(tmp_path):
    home = Home.at(tmp_path / "state")
    home.make()
    return home


@pytest.fixture
def repo(tmp_path, env):
    def make(name, *then):
        identity = ["-c", "user.name=tester", "-c", "user.email=tester@example.invalid"]
        (tmp_path / name).mkdir()
        for args in (["init"], ["commit", "--allow-empty", "-m", "Start"], *then):
            subprocess.run(
                ["git", *identity, *args], cwd=tmp_path / name, env=env, check=True, capture_output=True
            )
        return tmp_path / name

    return make


def test_a_queue_runs_only_where_it_is_defined_and_trusted(home, repo, tmp_path):
    here, named, quiet, untrusted = map(repo, ["here", "named", "quiet", "untrusted"])
    trusted, linked = repo("trusted", ["worktree", "add", "../linked"]), tmp_path / "linked"
    home.config.write_text(
        f'\ufeff[queues.top]\r\nlabel = " Mine "\r\nevery = "1M"\r\n[repos."{quiet}"]\nland = "pr"\n'
        f'[repos."{named}/".queues.own]\ncommand = ["list"]\n[repos."{tmp_path}/gone".queues.own]\nlabel = "a"\n'
    )
    for folder in (trusted, linked, untrusted):
        (folder / trust.NAME).write_text('[queues.changed]\nlabel = "b"\n')
    for folder in (trusted, linked):
        trust.accept(home, str(folder), BUGS)

    found = queues.configured(home, str(here))
    assert set(found.queues) == {(str(here), "top"), (str(named), "own"), (str(trusted), "bugs")}
    assert (found.queues[str(here), "top"].label, found.queues[str(here), "top"].every) == ("Mine", 60)
    assert list(found.problems) == [(f"{tmp_path}/gone", "")]
    assert queues.configured(home, None).problems["", "top"] == queues.NO_REPOSITORY


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("[queues.bugs]\n", "`queues.bugs` needs either `label` or `command`"),
        (f'{BUGS}command = ["list"]', "needs either"),
        ('[queues.bugs]\nlabel = "a,b"', "`queues.bugs.label` should be the name of one label"),
        (f"{BUGS}most = 0", "`queues.bugs.most` should be greater than or equal to 1"),
        (f"{BUGS}evry = 1", "nearest valid one is `every`"),
        ('[repos."/a".limits]\ndaily_usd = 1', "limits.daily_usd` is not one repository's"),
    ],
)
def test_a_mistake_is_named(home, text, error):
    home.config.write_text(text)
    with pytest.raises(Refusal, match=error):
        config.load(home)
