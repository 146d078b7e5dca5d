import pkgutil
import subprocess
import sys

import pytest
from outlast.supervisor import core

IMPORT_EACH_FIRST = """
import importlib, sys
for name in sys.argv[1:]:
    for loaded in [each for each in sys.modules if each.startswith("outlast.supervisor.core")]:
        del sys.modules[loaded]
    importlib.import_module(f"outlast.supervisor.core.{name}")
"""


@pytest.mark.slow
def test_any_module_of_the_core_can_be_the_first_to_be_imported():
    """A cycle of imports may work from one side only."""
    names = [module.name for module in pkgutil.iter_modules(core.__path__)]
    assert "policy" in names
    done = subprocess.run([sys.executable, "-c", IMPORT_EACH_FIRST, *names], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
