"""The agents and workflows that a person can choose from."""

from ..protocol.views import AgentChoice, AgentChoices
from ..settings import config
from ..store import jobs
from ..system import checkouts
from .client import Client
from .snapshot import Snapshot


def agent_names(client: Client) -> list[str]:
    """Every agent in the person's own settings, installed or not."""
    return list(config.load(client.home).agents)


def agent_choices(client: Client, snapshot: Snapshot, folder: str, current: str | None) -> AgentChoices:
    """The agents for a job in this folder. `current` is the job's agent, unless the job is new."""
    settings = _settings(client, folder)
    installed, limited = settings.installed(client.env), jobs.limited(snapshot.reader)
    missing = [name for name in settings.agents if name not in installed]
    agents = tuple(
        AgentChoice(
            name=name,
            model=settings.agents[name].model,
            installed=name in installed,
            limited_until=limited.get(name),
            loads=tuple(settings.agents[name].loads),
        )
        for name in [*installed, *missing]
    )
    usual = current
    if usual is None and settings.agent:
        usual = settings.agent_named(settings.agent)
    return AgentChoices(agents=agents, usual=usual, has_workers=bool(settings.workers))


def workflow_names(client: Client, folder: str) -> list[str]:
    """The workflows for a job in this folder. The default comes first."""
    settings = _settings(client, folder)
    return sorted(settings.workflow_names, key=lambda name: name != settings.workflow)


def configured_checks(client: Client, folder: str) -> list[str]:
    """The checks that a job in this folder gets, unless it is given others."""
    return list(_settings(client, folder).checks)


def _settings(client: Client, folder: str) -> config.Settings:
    return config.load(client.home, checkouts.top_of(folder))
