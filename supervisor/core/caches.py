"""The ignored files that are no work of the job's, since a tool makes them again: packages, caches and build output."""

import re
from fnmatch import translate

from .lockfiles import LOCKFILES

# Only tools use these names.
NAMES = """
    node_modules bower_components jspm_packages .npm .pnpm-store .yarn .pnp.* .next .nuxt .output .svelte-kit .angular
    .turbo .nx .vite .astro .docusaurus .expo .wrangler .nyc_output *.tsbuildinfo next-env.d.ts storybook-static
    playwright-report test-results
    __pycache__ __pypackages__ *.py[cod] .venv venv .tox .nox .eggs *.egg-info .hypothesis .ipynb_checkpoints
    .benchmarks .pdm-build .pixi .pytype .dmypy.json
    htmlcov .coverage .coverage.* coverage.xml coverage.out junit.xml lcov.info
    _build .build dist-newstyle obj cmake-build-* CMakeFiles CMakeCache.txt compile_commands.json bazel-* zig-out
    zig-cache .gradle .kotlin .bloop .metals .stack-work .dart_tool .bundle Pods DerivedData .terraform _site .direnv
    .devenv *.o *.a *.so *.dylib *.dll *.exe *.class *.beam *.dSYM *.gcda *.gcno a.out
    .*cache .aider* .DS_Store Thumbs.db *.swp *.pid
"""
# These are most often a tool's, unless they lie among source files, where an ignore rule catches them by mistake.
PLAIN_WORDS = frozenset({"build", "dist", "target", "vendor", "deps", "coverage", "cache"})
SOURCE_FOLDERS = frozenset({"src", "lib", "internal", "pkg", "cmd"})

# One pattern of them all would take 5 ms to compile, at each start.
_EXACT = {name for name in (*NAMES.split(), *LOCKFILES) if "*" not in name}
_PATTERN = re.compile("|".join(translate(name) for name in (*NAMES.split(), *LOCKFILES) if "*" in name))


def has_tools_name(path: str) -> bool:
    """Only these are deleted without a copy."""
    return any(part in _EXACT or _PATTERN.match(part) for part in path.split("/"))


def is_cache(path: str, *, by_editor: bool = False) -> bool:
    """No landing asks about these. `by_editor` says that an agent's editing tool made the path, which no build uses."""
    if has_tools_name(path):
        return True
    first = next((part for part in path.split("/") if part in PLAIN_WORDS or part in SOURCE_FOLDERS), None)
    return first in PLAIN_WORDS and not by_editor
