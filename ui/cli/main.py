"""The `outlast` command. Reading and sending import no pydantic, asyncio or adapters, so they start fast.

Each section of `help all` is one module of this package. Any click command that the module defines is a
subcommand, listed in the order of the file.
"""

import gc
import os
import sys
from importlib import import_module

import click

from ...supervisor.client import own_job
from ...supervisor.client.client import EXPECTED_ERRORS, describe_error
from ...supervisor.protocol.text import literal
from ...supervisor.protocol.types import Refusal
from ...supervisor.protocol.version import VERSION
from . import arguments
from .options import client, on_terminal

SECTIONS = {
    "Every day": "start",
    "Looking": "read",
    "Reviewing": "review",
    "Deciding": "decide",
    "Stepping in": "steer",
    "Finishing": "finish",
    "Asking the traces": "insight",
    "Moving work": "import_bundle",
    "For agents": "agent_tools",
    "Setting up": "setup",
    "The supervisor": "host",
}
# These open a section of the help, wherever they are defined.
LISTED_FIRST = {
    "Every day": ["run", "adopt", "ls", "tell", "diff", "swap", "land"],
    "Stepping in": ["drop"],
    "Moving work": ["export"],
}

# What `--help` lists.
DAILY = {
    "Starting": ["run", "adopt"],
    "Watching": ["ls", "show", "trace", "inbox"],
    "Stepping in": ["tell", "approve", "answer", "swap", "kill", "resume"],
    "Finishing": ["diff", "review", "land", "rm"],
}
# What other tools call our commands.
OTHER_NAMES = {
    "logs": "`outlast trace JOB` lists a job's steps, and --follow keeps up with them",
    "attach": "`outlast` watches jobs on the screen, and `outlast takeover JOB` opens the agent's own interface",
}


class Subcommands(click.Group):
    """Loads a module only when it is needed, so that `ls` does not pay for the other commands."""

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for module in ("read", "start", "steer", *SECTIONS.values()):
            if cmd_name in self._load(module):
                return self.commands[cmd_name]
        return None

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(name for module in SECTIONS.values() for name in self._load(module))

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if ctx.resilient_parsing:  # a shell is completing
            return super().resolve_command(ctx, args)
        if args[0] in OTHER_NAMES:
            ctx.fail(f"There is no command {args[0]!r}. {OTHER_NAMES[args[0]]}.")
        name, command, rest = super().resolve_command(ctx, args)
        return name, command, arguments.prepare(command, rest) if command else rest

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        self.list_commands(ctx)  # which loads them
        for title, names in (self._all_sections() if ctx.meta.get("help all") else DAILY).items():
            with formatter.section(title):
                formatter.write_dl(
                    [(f"{name:10}", self.commands[name].get_short_help_str(63)) for name in names]
                )

    def _all_sections(self) -> dict[str, list[str]]:
        defined = {title: self._load(module) for title, module in SECTIONS.items()}
        moved = {name for names in LISTED_FIRST.values() for name in names}
        return {
            title: LISTED_FIRST.get(title, []) + [name for name in own if name not in moved]
            for title, own in defined.items()
        }

    def _load(self, module: str) -> list[str]:
        """Add a module's commands, and return their names."""
        members = vars(import_module(f".{module}", __package__)).values()
        commands = {str(each.name): each for each in members if isinstance(each, click.Command)}
        self.commands.update(commands)
        return list(commands)


@click.group(
    cls=Subcommands, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(VERSION, prog_name="outlast")
@click.pass_context
def outlast(context: click.Context) -> None:
    """Run coding agents in git worktrees, and kill, swap or resume them at any step.

    With no command, opens the screen. `outlast help all` lists every command.
    """
    gc.freeze()  # all that is imported is for keeps, so the collector need not go through it at the exit
    if context.invoked_subcommand:
        gc.enable()
    else:
        if not on_terminal():
            raise Refusal("The screen needs a terminal. `outlast ls` lists the jobs as text.")
        from ..tui.opening import open_screen

        open_screen(client(), os.getcwd())


def main() -> None:
    try:
        if own_job.is_for_supervisor(sys.argv[1:]):
            click.echo(own_job.ask_supervisor(sys.argv[1:]), nl=False)
            return
        sys.exit(outlast.main(prog_name="outlast", standalone_mode=False))
    except click.UsageError as error:
        _fail(_describe_misuse(error), 2)
    except click.Abort:
        sys.exit(130)
    except EXPECTED_ERRORS as error:
        _fail(describe_error(error), 1)


def _describe_misuse(error: click.UsageError) -> str:
    command = error.ctx.command_path if error.ctx else "outlast"
    problem = " ".join(error.format_message().split())
    problem += "" if problem.endswith((".", "?", "?)")) else "."
    if error.ctx and isinstance(error, click.BadParameter) and isinstance(error.param, click.Argument):
        pieces = error.ctx.command.collect_usage_pieces(error.ctx)[1:]  # the first is [OPTIONS]
        problem += f" It takes {' '.join(pieces)}."
    return f"{problem} See `{command} --help`."


def _fail(message: str, code: int) -> None:
    click.echo(f"outlast: {literal(message)}", err=True)
    sys.exit(code)
