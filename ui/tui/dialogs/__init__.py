"""What opens over the main screen. Most are a function from the sender and the selected job to a form."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from . import (
        adopting,
        amending,
        bisect,
        blame,
        dropping,
        export,
        figures,
        finishing,
        inbox,
        marked,
        new_job,
        parts,
        search,
        starting,
        steering,
    )

    __all__ = [
        "adopting",
        "amending",
        "bisect",
        "blame",
        "dropping",
        "export",
        "figures",
        "finishing",
        "inbox",
        "marked",
        "new_job",
        "parts",
        "search",
        "starting",
        "steering",
    ]
else:

    def __getattr__(name: str) -> object:
        """Each module is loaded at its first use, which the screen's first paint does not wait for."""
        if name.startswith("_"):
            raise AttributeError(name)
        return import_module(f".{name}", __name__)
