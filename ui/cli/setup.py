"""Commands for getting started: the demo, the doctor, a repository's .outlast.toml, and completion."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click
from click.shell_completion import get_completion_class

from ...supervisor.client.client import Client
from ...supervisor.protocol.text import literal
from ...supervisor.protocol.types import Refusal
from ...supervisor.protocol.views import DoctorFinding
from . import follow, options
from .output import print_json, print_notices, print_table, print_text

if TYPE_CHECKING:
    from ...supervisor.client.project import ProjectFile

DEMO_INTRODUCTION = (
    "Two scripted agents, with no model, work on a sample repository. The first dies halfway; the second\n"
    "finishes from the brief. The supervisor, the worktree, the checkpoints and the tests are real.\n"
)


@click.command()
@click.option("--headless", is_flag=True, help="Print the job as text, and open no screen.")
@options.as_json
@options.yes
def demo(headless: bool, as_json: bool) -> None:
    """Watch one scripted agent die and another finish. No key, no network."""
    from ...supervisor.client import demo

    watching = options.on_terminal() and not headless and not as_json
    with demo.running(pace=0.7 if watching else 0) as (client, repo, job):
        if watching:
            from ..tui.opening import open_screen

            open_screen(client, str(repo), demo=True)
            return
        print_notices([DEMO_INTRODUCTION])
        follow.to_the_end(client, job, as_json)


@click.command()
@options.as_json
def doctor(as_json: bool) -> None:
    """What is installed and working."""
    from ...supervisor.client.doctor import examine

    findings = examine(options.client())
    broken = any(finding.state == "broken" for finding in findings)
    if as_json:
        print_json({"ok": not broken, "findings": findings})
    else:
        colours = {"ok": "green", "missing": "yellow", "broken": "red"}
        absent = [f for f in findings if f.supports and f.state == "missing"]
        if len(absent) > 1:
            findings = _with_one_line_for(absent, findings)
        rows = [
            (literal(f.name), click.style(f.state, colours[f.state]), literal(f.detail)) for f in findings
        ]
        print_table([("PART", "STATE", "DETAIL"), *rows])
        agents = [f for f in findings if f.supports]
        if agents:
            click.echo()
            heads = ("AGENT", *map(str.upper, agents[0].supports))
            print_table([heads, *((f.name, *f.supports.values()) for f in agents)])
    sys.exit(int(broken))


@click.command()
@options.as_json
@options.yes
def init(as_json: bool) -> None:
    """Write a .outlast.toml from what the repository has.

    It proposes `setup` from the lockfile, `copy` from ignored .env files and generated source, `checks`, and rules
    from the agents' own settings.
    """
    file, yes = _project_file(options.client()), options.said_yes()
    text, _ = file.propose()
    if file.path.exists() and not yes:
        raise Refusal(f"{file.path} exists. Edit it, or give --yes to replace it.")
    if not _agreed(text, f"Write {file.path}?", default=True, ask=not (yes or as_json)):
        raise Refusal("Nothing was written.")
    file.write_and_trust(text)
    _print_trusted(
        file.path, text, as_json, f"Wrote and trusted {file.path}. After you edit it, run `outlast trust`."
    )


@click.command()
@options.as_json
@options.yes
def trust(as_json: bool) -> None:
    """Accept this repository's .outlast.toml as it stands. It can run commands."""
    file = _project_file(options.client())
    text = file.read()
    if text is None:
        raise Refusal(f"There is no {file.path}. `outlast init` writes one.")
    _trust(file, text, ask=not (options.said_yes() or as_json))
    _print_trusted(file.path, text, as_json, f"Trusted {file.path}, until it changes.")


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@options.as_json
@click.pass_context
def completion(context: click.Context, shell: str, as_json: bool) -> None:
    """Print the script that completes commands, jobs and agents.

    In ~/.bashrc, say: eval "$(outlast completion bash)"
    """
    kind = get_completion_class(shell)
    assert kind
    print_text(kind(context.find_root().command, {}, "outlast", "_OUTLAST_COMPLETE").source(), as_json)


@click.command(name="help")
@click.argument("topic", required=False, metavar="[all|COMMAND]")
@click.pass_context
def help_(context: click.Context, topic: str | None) -> None:
    """The daily commands, all of them, or one in full."""
    root = context.find_root()
    root.meta["help all"] = topic == "all"
    if topic is None or topic == "all":
        click.echo(root.get_help())
        return
    assert isinstance(root.command, click.Group)
    if not (command := root.command.get_command(root, topic)):
        raise Refusal(f"There is no command {topic!r}. `outlast help all` lists them.")
    click.echo(click.Context(command, root, topic).get_help())


def ask_about_settings(client: Client, *, propose: bool) -> None:
    """Before a job, on a terminal: ask about a changed file, or propose one for a repository's first job."""
    if not options.on_terminal():
        return
    file = _project_file(client)
    changed = file.untrusted_text()
    if changed is not None:
        _trust(file, changed, ask=True)
    elif propose and not file.path.exists() and not file.has_jobs():
        text, useful = file.propose()
        if useful and _agreed(text, f"Use these settings, as {file.path.name}?", default=True, ask=True):
            file.write_and_trust(text)


def _with_one_line_for(absent: list[DoctorFinding], findings: list[DoctorFinding]) -> list[DoctorFinding]:
    """Give one row to all the agents that are not installed, in the place of the last."""
    names = ", ".join(each.name for each in absent)
    has_one = any(each.supports and each.state == "ok" for each in findings)
    how = "`outlast doctor --json` says how to get each." if has_one else absent[0].detail
    row = DoctorFinding("agents", "missing", f"Not installed: {names}. {how}")
    return [row if each is absent[-1] else each for each in findings if each not in absent[:-1]]


def _project_file(client: Client) -> "ProjectFile":
    from ...supervisor.client.project import ProjectFile

    return ProjectFile(client, Path.cwd())


def _trust(file: "ProjectFile", text: str, *, ask: bool) -> None:
    file.check(text)
    if not _agreed(text, f"Trust this {file.path.name}, which can run commands?", default=False, ask=ask):
        raise Refusal(f"{file.path} is not trusted. Change or remove it, or run `outlast trust`.")
    file.trust(text)


def _agreed(text: str, question: str, *, default: bool, ask: bool) -> bool:
    if not (ask and options.on_terminal()):
        return True
    click.echo(literal(text))
    return click.confirm(literal(question), default=default)


def _print_trusted(path: Path, text: str, as_json: bool, outcome: str) -> None:
    if as_json:
        print_json({"path": str(path), "text": text, "trusted": True})
    else:
        click.echo(literal(outcome if options.on_terminal() else f"{text}\n{outcome}"))
