"""Stands in for a node and its kubelet, since the tests can run no container.

    python -m tests.cluster.node FOLDER API_PORT OWN_PORT

It marks the pods that the scheduler gives it as ready, and answers `exec` with a plain process. Each pod has an empty
HOME and the variables of its Secrets. Deleting the pod kills its processes and removes that folder.
"""

import asyncio
import base64
import json
import os
import shutil
import ssl
import sys
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import parse_qs, urlsplit

import psutil
from websockets.asyncio.server import serve
from websockets.exceptions import ConnectionClosed

from .api import NODE, PODS, Api

STDIN, STDOUT, STDERR, RESULT, CLOSE = 0, 1, 2, 3, 255  # the first byte of each message of `exec`


class Node:
    def __init__(self, folder, api):
        self._folder, self._api = folder, api
        self._variables = {}
        self._programs = defaultdict(list)

    async def follow_pods(self):
        while True:
            for pod in (await asyncio.to_thread(self._api.get, PODS))["items"]:
                if pod["spec"].get("nodeName") == NODE:
                    with suppress(HTTPError):  # it has changed meanwhile
                        self._bring_up_to_date(pod)
            await asyncio.sleep(0.2)

    def _bring_up_to_date(self, pod):
        name, (container,) = pod["metadata"]["name"], pod["spec"]["containers"]
        if pod["metadata"].get("deletionTimestamp"):
            self._destroy(name)
            self._api.send("DELETE", f"{PODS}/{name}?gracePeriodSeconds=0")
        elif pod["status"]["phase"] == "Pending" and container["command"][0] != "sleep":
            self._api.patch_status(f"{PODS}/{name}", phase="Succeeded", reason="Completed")
        elif pod["status"]["phase"] == "Pending":
            home = self._folder / "pods" / name
            home.mkdir(parents=True, exist_ok=True)
            own = {"HOME": str(home), "PATH": os.environ["PATH"], "WHERE": name}
            self._variables[name] = own | self._secrets(container)
            ready = [{"type": "Ready", "status": "True"}]
            self._api.patch_status(f"{PODS}/{name}", phase="Running", conditions=ready)

    def _secrets(self, container):
        folder = PODS.removesuffix("pods") + "secrets"
        secrets = [self._api.get(f"{folder}/{each['secretRef']['name']}") for each in container["envFrom"]]
        return {
            key: base64.b64decode(value).decode() for one in secrets for key, value in one["data"].items()
        }

    def _destroy(self, pod):
        self._variables.pop(pod, None)
        for program in self._programs.pop(pod, []):
            with suppress(psutil.NoSuchProcess):
                for process in [program, *program.children(recursive=True)]:
                    with suppress(psutil.NoSuchProcess):
                        process.kill()
        shutil.rmtree(self._folder / "pods" / pod, ignore_errors=True)

    async def execute(self, link):
        address = urlsplit(link.request.path)
        _, _, _, pod, _ = address.path.split("/")
        env, pipe = self._variables[pod], asyncio.subprocess.PIPE
        program = await asyncio.create_subprocess_exec(
            *parse_qs(address.query)["command"],
            env=env,
            cwd=env["HOME"],
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
        )
        with suppress(psutil.NoSuchProcess):  # a short one can have ended already
            self._programs[pod].append(psutil.Process(program.pid))
        feeding = asyncio.create_task(_feed(link, program.stdin))
        await asyncio.gather(_pass_on(program.stdout, STDOUT, link), _pass_on(program.stderr, STDERR, link))
        code = await program.wait()
        result = {"status": "Failure", "message": f"exit code {code}"} if code else {"status": "Success"}
        with suppress(ConnectionClosed):
            await link.send(bytes([RESULT]) + json.dumps(result).encode())
        feeding.cancel()


async def _feed(link, stdin):
    with suppress(ConnectionClosed, ConnectionError):
        async for message in link:
            if message[0] == CLOSE:
                break
            if message[0] == STDIN:
                stdin.write(message[1:])
                await stdin.drain()
    stdin.close()


async def _pass_on(output, channel, link):
    while data := await output.read(1 << 15):
        with suppress(ConnectionClosed):
            await link.send(bytes([channel]) + data)


async def main(folder, api_port, port):
    node = Node(folder, Api(folder, api_port))
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(folder / "certificate", folder / "key")
    options = {"subprotocols": ["v5.channel.k8s.io"], "max_size": None, "ping_interval": None}
    async with serve(node.execute, "127.0.0.1", port, ssl=tls, **options):
        await node.follow_pods()


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])))
