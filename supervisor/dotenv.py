"""The .env files of a folder. They are read only so that their secrets can be masked."""

import os
import re
from pathlib import Path

TEMPLATES = (".example", ".sample", ".template", ".dist")
_ASSIGNMENT = re.compile(r"""^(?:export +)?(\w+) *= *["']?([^\s"']+)""", re.MULTILINE)


def dotenv(*folders: Path) -> list[dict[str, str]]:
    files = [path for folder in folders for path in folder.glob(".env*") if not path.name.endswith(TEMPLATES)]
    small = [
        path
        for path in files
        if path.is_file() and path.stat().st_size < 100_000 and os.access(path, os.R_OK)
    ]
    return [dict(_ASSIGNMENT.findall(path.read_text("utf-8-sig", "replace"))) for path in small]
