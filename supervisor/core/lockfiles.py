"""Lockfiles, and how each one's packages are installed without rewriting it."""

from typing import NamedTuple


class Manager(NamedTuple):
    language: str
    install: str
    run: str = ""  # what goes before a program or script of the project's


def _python(install: str, run: str, setting: str = "") -> Manager:
    """Poetry, PDM and Pipenv install into whichever environment is active, and that is the user's own."""
    apart = f"env -u VIRTUAL_ENV -u CONDA_PREFIX {setting}".rstrip()
    return Manager("python", f"{apart} {install}", f"{apart} {run}")


# Of one language's lockfiles, the first that is there counts.
MANAGERS = {
    "uv.lock": Manager("python", "uv sync --frozen", "uv run --frozen"),
    "poetry.lock": _python("poetry install --no-interaction", "poetry run", "POETRY_VIRTUALENVS_CREATE=true"),
    "pdm.lock": _python("pdm sync", "pdm run"),
    "Pipfile.lock": _python("pipenv sync --dev", "pipenv run"),
    "pnpm-lock.yaml": Manager("javascript", "pnpm install --frozen-lockfile", "pnpm"),
    "yarn.lock": Manager("javascript", "yarn install --frozen-lockfile", "yarn"),
    "bun.lock": Manager("javascript", "bun install --frozen-lockfile", "bun run"),
    "bun.lockb": Manager("javascript", "bun install --frozen-lockfile", "bun run"),
    "npm-shrinkwrap.json": Manager("javascript", "npm ci", "npm"),
    "package-lock.json": Manager("javascript", "npm ci", "npm"),
    "Cargo.lock": Manager("rust", "cargo fetch --locked"),
    "go.sum": Manager("go", "go mod download"),
    "Gemfile.lock": Manager("ruby", "BUNDLE_FROZEN=true bundle install"),
    "composer.lock": Manager("php", "composer install --no-interaction"),
}
LOCKFILES = frozenset(MANAGERS)
