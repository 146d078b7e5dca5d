"""What a job is writing this moment. It is no part of the history: once whole, it is stored as a step."""

import json
from contextlib import suppress
from dataclasses import field
from pathlib import Path

from .frozen import frozen


@frozen()
class Live:
    message: str = ""  # that the model is in the middle of
    outputs: dict[int, str] = field(default_factory=dict[int, str])  # the end of each running call's, by step

    def write(self, path: Path) -> None:
        """For the screen to read. If the disk is full, it only shows less."""
        with suppress(OSError):
            if self.message or self.outputs:
                partial = path.with_suffix(".partial")
                partial.write_text(json.dumps([self.message, list(self.outputs.items())]))
                partial.replace(path)
            else:
                path.unlink()

    @staticmethod
    def read(path: Path) -> "Live":
        with suppress(OSError, ValueError):
            message, outputs = json.loads(path.read_text())
            return Live(message, dict(outputs))
        return Live()
