"""What holds for the arguments of every command, and the help."""

import subprocess

import click
import pytest
from click.testing import CliRunner
from outlast.ui.cli.arguments import prepare
from outlast.ui.cli.main import outlast

from ..support.user import PROGRAM

ROOT = click.Context(outlast)


def prepared(line):
    name, *args = line.split()
    with ROOT.scope(cleanup=False):
        return " ".join([name, *prepare(outlast.get_command(ROOT, name), args)])


def test_every_option_that_takes_one_value_is_refused_when_given_twice():
    options = [
        (name, each)
        for name in outlast.list_commands(ROOT)
        for each in outlast.get_command(ROOT, name).params
        if isinstance(each, click.Option) and not each.is_flag and not each.multiple
    ]
    assert len(options) > 30
    for name, option in options:
        with pytest.raises(click.UsageError, match="takes one value"):
            prepared(f"{name} {option.opts[0]} 1 {option.opts[-1]} 2")


@pytest.mark.parametrize(
    "line",
    ["run x --check a --check b", "ls --json --json", "bisect 1 -- make --at 1 --at 2", "swap 1 a -m -m"],
)
def test_a_repeat_that_loses_nothing_is_taken(line):
    assert prepared(line) == line


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("show", "show 12"),
        ("show --at 3", "show 12 --at 3"),
        ("show 3", "show 3"),
        ("tell Faster", "tell 12 Faster"),
        ("diff --stat -- a.py", "diff 12 --stat -- a.py"),
        ("land", "land 12"),
        ("resume", "resume 12"),
        ("resume --all", "resume --all"),
        ("ps", "ps"),
        ("approve", "approve"),
    ],
)
def test_in_a_worktree_the_job_may_be_left_out(tmp_path, monkeypatch, typed, meant):
    folder = tmp_path / "state/worktrees/12-ab3f/shop/src"
    folder.mkdir(parents=True)
    monkeypatch.chdir(folder)
    monkeypatch.setenv("OUTLAST_HOME", str(tmp_path / "state"))
    assert prepared(typed) == meant
    monkeypatch.setenv("OUTLAST_HOME", str(tmp_path / "another"))
    assert prepared(typed) == typed


def test_the_help_is_short_and_help_all_has_every_command():
    def shown(*args):
        return CliRunner().invoke(outlast, args, prog_name="outlast", terminal_width=78).output

    assert len(shown("--help").splitlines()) <= 35
    assert (shown("help"), shown("help", "land")) == (shown("--help"), shown("land", "--help"))
    listed = [line.split()[0] for line in shown("help", "all").splitlines() if line.startswith("  ")]
    assert set(outlast.list_commands(ROOT)) <= set(listed)


@pytest.mark.parametrize(
    ("typed", "ours"), [("logs", "outlast trace JOB"), ("attach", "outlast takeover JOB")]
)
def test_a_name_from_other_tools_points_to_ours(env, typed, ours):
    done = subprocess.run([PROGRAM, typed, "1"], env=env, capture_output=True, text=True)
    assert (done.returncode, ours in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("typed", "said"), [("swap codex 1", " It takes JOB AGENT. See"), ("swapp", "Did you mean 'swap'? See")]
)
def test_a_slip_is_answered_with_the_right_form(env, typed, said):
    assert said in subprocess.run([PROGRAM, *typed.split()], env=env, capture_output=True, text=True).stderr
