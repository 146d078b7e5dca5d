"""What import-linter cannot see of the interface's one door, and what lies just inside it."""

import re
from pathlib import Path

import click
from outlast.ui.cli import main, steer


def test_the_interface_never_reaches_through_the_client_to_the_store():
    sources = list(Path(main.__file__).parents[1].rglob("*.py"))
    reaching = re.compile(r"\.reader\b|client(\(\))?\.(read\(|home\b)")
    assert sources
    assert [path.name for path in sources if reaching.search(path.read_text())] == []


def test_a_command_is_found_and_listed_by_being_defined_in_its_sections_module(monkeypatch):
    nudge = click.Command("nudge", help="Nudge a job.")
    monkeypatch.setattr(steer, "nudge", nudge, raising=False)
    group = main.Subcommands("outlast")
    context = click.Context(group)
    assert group.get_command(context, "nudge") is nudge
    context.meta["help all"] = True
    assert "Nudge a job.\n\nFinishing:" in group.get_help(context)
