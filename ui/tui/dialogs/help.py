"""The keys."""

from collections.abc import Iterable, Iterator
from textwrap import wrap

from textual.content import Content

from ....supervisor.client.snapshot import Snapshot
from .. import prompt, theme
from ..actions import SECTIONS
from ..pages.rows import Row, page, sections
from ..panes import view_class
from ..sender import CommandSender
from ..view import VIEWS, ViewName
from .frame import Reading

TEXT_WIDTH = 55  # columns, which fit a terminal of 80
MOVING_ABOUT = {
    "↑ ↓ j k": "Move; also PgUp, PgDn, Home and the mouse",
    "End": "Follow the latest step again",
    "Enter Esc": "Go into the job, and back to the list; Shift+Tab does both",
    "← → h l": "Talk, Review, Trace",
}


def keys(sender: CommandSender, opened: ViewName, *, demo: bool) -> Reading:
    leaving = "Quit; the demo is thrown away" if demo else "Detach; the jobs go on"
    return Reading(sender, "Keys", page(_keys, opened, leaving)).remove_class("large").add_class("tall")


def _keys(_: Snapshot, opened: ViewName, leaving: str) -> Iterator[Row]:
    """Those of the view that is open come first."""
    views = {
        f"In {name.title()}": [(key.shown, "", key.help) for key in view_class(name).KEYS if key.shown]
        for name in VIEWS
    }
    own = f"In {opened.title()}"
    parts = {
        "Moving about": [(key, "", does) for key, does in (MOVING_ABOUT | {"q Ctrl+C": leaving}).items()],
        own: views.pop(own),
        "In the reply box": [(key, "", does) for key, does in prompt.KEYS.items()],
        **{
            title: [(each.key or ":", each.name, each.help) for each in its]
            for title, its in SECTIONS.items()
        },
        **views,
    }
    return sections({title: _rows(keys) for title, keys in parts.items()})


def _rows(keys: Iterable[tuple[str, str, str]]) -> Iterator[Row]:
    """Of each key, its action's name, and what it does."""
    for key, name, does in keys:
        start = Content.assemble((f"{key:2} ", theme.KEY), (name, "bold"))
        for index, part in enumerate(wrap(does, TEXT_WIDTH)):
            yield Row(theme.cell(Content() if index else start, 17) + part)
