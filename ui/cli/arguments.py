"""What is done to every command's arguments before click parses them."""

from pathlib import Path

import click

from .options import client


def prepare(command: click.Command, args: list[str]) -> list[str]:
    """Refuse an option that takes one value and has two. In a job's worktree, put in a JOB that is left out."""
    options = [each for each in command.params if isinstance(each, click.Option)]
    given, positional = _parse_loosely(command, options, args)
    for option in options:
        if not (option.is_flag or option.multiple) and len(given[str(option.name)] or ()) > 1:
            raise click.UsageError(
                f"{max(option.opts, key=len)} takes one value, and was given more than once.",
                click.Context(command, click.get_current_context(), command.name),
            )
    names_job = bool(positional) and positional[0].isdecimal()
    if _needs_job(command, args) and not names_job:
        from ...supervisor.client.worktrees import job_at

        if job := job_at(client(), Path.cwd()):
            return [str(job), *args]
    return args


def _parse_loosely(
    command: click.Command, options: list[click.Option], args: list[str]
) -> tuple[dict[str, tuple[str, ...] | None], list[str]]:
    """Every value of each option, and the other arguments. Click itself keeps only an option's last value."""
    twins: list[click.Parameter] = [
        click.Option(
            [str(each.name), *each.opts, *each.secondary_opts],
            is_flag=each.is_flag or None,
            multiple=not each.is_flag,
        )
        for each in options
    ]
    twin = click.Command(None, params=twins, add_help_option=False, context_settings=command.context_settings)
    parsed = twin.make_context(None, list(args), resilient_parsing=True)
    return parsed.params, parsed.args


def _needs_job(command: click.Command, args: list[str]) -> bool:
    first = next((each for each in command.params if isinstance(each, click.Argument)), None)
    if first is None or first.name not in ("job", "jobs"):
        return False
    return first.required or (command.name == "resume" and "--all" not in args)
