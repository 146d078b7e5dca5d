"""A `[workers.NAME]` table: one command that reaches a worker, a pool of ssh hosts, or a Kubernetes cluster."""

from typing import Annotated

from pydantic import AfterValidator, Field, model_validator

from .toml_types import Duration, Table


def _check_hosts(hosts: list[str]) -> list[str]:
    for host in hosts:
        if len(host.split()) != 1 or host != host.strip() or host.startswith("-") or "," in host:
            raise ValueError(f"has {host!r}, which is no name for ssh. Put options in ~/.ssh/config")
        if hosts.count(host) > 1:
            raise ValueError(f"has {host!r} twice. `slots` says how many jobs each host takes")
    return hosts


class KubernetesSettings(Table):
    pod: str = Field(min_length=1)  # the template's path, from the folder of config.toml
    namespace: str = ""
    context: str = ""


class WorkerSettings(Table):
    command: list[str] | None = Field(None, min_length=1)
    hosts: Annotated[list[str], Field(min_length=1), AfterValidator(_check_hosts)] | None = None
    kubernetes: KubernetesSettings | None = None
    slots: int | None = Field(None, ge=1)  # on each host, or in the whole cluster
    program: str | None = Field(None, min_length=1)  # where `outlast` is in a pool, if not on the PATH
    silence: Duration = Field(30, ge=1, le=600)

    @model_validator(mode="after")
    def _has_one_kind(self) -> "WorkerSettings":
        if [self.command, self.hosts, self.kubernetes].count(None) != 2:
            raise ValueError("needs exactly one of `command`, `hosts` and `kubernetes`")
        if self.command and (self.slots or self.program):
            raise ValueError("has `slots` or `program`, which go with `hosts` or `kubernetes`")
        return self
