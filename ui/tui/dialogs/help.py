"""The keys."""

from collections.abc import Iterator

from textual.content import Content

from ....supervisor.client.snapshot import Snapshot
from .. import prompt, theme
from ..actions import SECTIONS
from ..pages.rows import Row, page, sections
from ..panes import view_class
from ..sender import CommandSender
from ..view import VIEWS, ViewName
from .frame import Reading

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
    moving = [_row(key, "", does) for key, does in (MOVING_ABOUT | {"q Ctrl+C": leaving}).items()]
    views = {
        f"In {name.title()}": [_row(key.shown, "", key.help) for key in view_class(name).KEYS if key.shown]
        for name in VIEWS
    }
    acting = {
        title: [_row(action.key or ":", action.name, action.help) for action in actions]
        for title, actions in SECTIONS.items()
    }
    replying = [_row(key, "", does) for key, does in prompt.KEYS.items()]
    own = f"In {opened.title()}"
    return sections(
        {"Moving about": moving, own: views.pop(own), "In the reply box": replying, **acting, **views}
    )


def _row(key: str, name: str, does: str) -> Row:
    start = Content.assemble((f"{key:2} ", theme.KEY), (name, "bold"))
    return Row(theme.cell(start, 16) + does)
