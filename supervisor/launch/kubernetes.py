"""Pods, through the user's own `kubectl`: making one from a template, asking after it, and deleting it."""

import asyncio
import json
import os
import signal
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple

from ..protocol.text import headline
from ..protocol.types import Json
from .contract import Unreachable

STORE_LABEL = "outlast/store"  # which state folder the pod belongs to
JOB_LABEL = "outlast/job"
DEADLINE = 24 * 3600  # seconds after which the cluster ends a pod that nobody has deleted
CALL_LIMIT = 15  # seconds for one run of kubectl


class NoQuota(Exception):
    """The namespace has no room for another pod just now. The text is the cluster's."""


class NoKubectl(Unreachable):
    pass


class NoAnswer(Unreachable):
    """What was asked of the cluster may or may not have been done."""


class PodState(NamedTuple):
    phase: Literal["pending", "ready", "ended", "deleted"]
    why: str = ""


@dataclass(frozen=True)
class Cluster:
    """One namespace. An empty field is left to kubectl."""

    context: str
    namespace: str
    kubeconfig: str

    def command(self, *args: str) -> list[str]:
        named = {"context": self.context, "namespace": self.namespace}
        return ["kubectl", *(f"--{name}={value}" for name, value in named.items() if value), *args]

    def environment(self, env: Mapping[str, str]) -> dict[str, str]:
        return {**env, "KUBECONFIG": self.kubeconfig}

    def worker_command(self, pod: str, program: str) -> list[str]:
        """Not `kubectl run -i`, which can lose the worker's first line."""
        return self.command("exec", "--stdin", "--quiet", pod, "--", program, "worker")


@dataclass(frozen=True)
class Kubectl:
    """Every method may raise Unreachable."""

    cluster: Cluster
    env: Mapping[str, str]

    async def pinned(self) -> Cluster:
        """Name the current context and namespace, since the user may switch to others while a pod lives."""
        cluster = self.cluster
        if cluster.context and cluster.namespace:
            return cluster
        config = json.loads(await self._run("config", "view", "--output=json"))
        name = cluster.context or config.get("current-context", "")
        contexts: list[Json] = config.get("contexts") or []  # there is none inside a cluster
        usual = next(
            (each["context"].get("namespace", "default") for each in contexts if each["name"] == name), ""
        )
        return replace(cluster, context=name, namespace=cluster.namespace or usual)

    async def create(self, template: Path, name: str, store: str, job: int) -> None:
        """Raises NoQuota too."""
        pod = await self._read_template(template)
        metadata, spec = pod.setdefault("metadata", {}), pod["spec"]
        for chosen_by_us in ("generateName", "namespace"):
            metadata.pop(chosen_by_us, None)
        metadata["name"] = name
        metadata["labels"] = {**(metadata.get("labels") or {}), STORE_LABEL: store, JOB_LABEL: str(job)}
        spec["restartPolicy"] = "Never"  # Outlast owns the retries
        spec.setdefault("activeDeadlineSeconds", DEADLINE)
        await self._run("create", "--filename=-", stdin=json.dumps(pod).encode())

    async def pods(self, store: str) -> dict[str, PodState]:
        """Every pod of that state folder, by name."""
        listed = await self._run("get", "pods", f"--selector={STORE_LABEL}={store}", "--output=json")
        return {pod["metadata"]["name"]: state_of(pod) for pod in json.loads(listed)["items"]}

    async def delete(self, *names: str) -> None:
        await self._run("delete", "pods", *names, "--ignore-not-found", "--wait=false")

    async def _read_template(self, template: Path) -> Json:
        """kubectl reads the YAML, so that it means here what it means to the user."""
        try:
            text = template.read_bytes()
        except OSError as error:
            raise Unreachable(f"Cannot read the pod template {template}: {error.strerror}") from None
        convert = ("patch", "--local", "--filename=-", "--type=merge", "--patch={}", "--output=json")
        try:
            converted = await self._run(*convert, stdin=text)
        except NoKubectl:
            raise
        except Unreachable as error:
            raise Unreachable(f"Mend the pod template {template}. {error}") from None
        with suppress(ValueError):  # it prints one object for each document
            pod = json.loads(converted)
            if pod["kind"] == "Pod" and pod.get("spec"):
                return pod
        raise Unreachable(f"The pod template {template} must hold one object of kind Pod, with a spec")

    async def _run(self, *args: str, stdin: bytes = b"") -> bytes:
        pipe = asyncio.subprocess.PIPE
        try:
            child = await asyncio.create_subprocess_exec(
                *self.cluster.command(*args),
                cwd="/",
                env=self.cluster.environment(self.env),
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                process_group=0,  # with its login plugin, if it has one
            )
        except OSError as error:
            raise NoKubectl(f"Cannot start `kubectl`: {error.strerror}. Put it on the PATH") from None
        try:
            output, errors = await asyncio.wait_for(child.communicate(stdin), CALL_LIMIT)
        except TimeoutError:
            raise NoAnswer(f"kubectl {args[0]}: no answer in {CALL_LIMIT} s") from None
        finally:
            if child.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(child.pid, signal.SIGKILL)
        if not child.returncode:
            return output
        said = errors.decode(errors="replace").strip()
        if "exceeded quota" in said:
            raise NoQuota(said[said.index("exceeded quota") :])
        lines = [line for line in said.splitlines() if not _is_log_line(line)]
        raise Unreachable(f"kubectl {args[0]}: {headline(' '.join(lines), 300)}")


def state_of(pod: Json) -> PodState:
    """What a pod's status means for a job that wants to work in it."""
    status = pod.get("status", {})
    if pod["metadata"].get("deletionTimestamp"):
        return PodState("deleted")
    containers = [*status.get("initContainerStatuses", []), *status.get("containerStatuses", [])]
    if status.get("phase") in ("Succeeded", "Failed"):
        return PodState(
            "ended", _why([status, *(each["state"].get("terminated", {}) for each in containers)])
        )
    conditions = {each["type"]: each for each in status.get("conditions", [])}
    if conditions.get("Ready", {}).get("status") == "True":
        return PodState("ready")
    waiting = [each["state"].get("waiting", {}) for each in containers]
    return PodState("pending", _why([*waiting, conditions.get("PodScheduled", {})]) or "its pod is starting")


def _why(parts: list[Json]) -> str:
    return next((text for part in parts if (text := part.get("message") or part.get("reason"))), "")


def _is_log_line(line: str) -> bool:
    """Such as `E0102 15:04:05.000000 ...`, of which kubectl prints several before its own words."""
    return line[:1] in "EWI" and line[1:5].isdigit()
