"""The real etcd, kube-apiserver, kube-scheduler and kubectl on loopback, with a key and tokens made for this run."""

import json
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

from ..support.user import until
from .api import NAMESPACE, NODE, PODS, Api

ROOT = Path(__file__).parents[2]
PROGRAMS = Path(__file__).parent / ".programs/bin"
EXAMPLES = ROOT / "docs/kubernetes"


def _free_ports(count):
    with ExitStack() as stack:
        probes = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [probe.getsockname()[1] for probe in probes]


class ControlPlane:
    def __init__(self, folder, env):
        self.folder, self._env = folder, env
        self._running = []

    def start(self):
        etcd_port, peer_port, api_port, node_port = _free_ports(4)
        certificate = ["-keyout", "key", "-out", "certificate", "-addext", "subjectAltName=IP:127.0.0.1"]
        self._run(
            "openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test", *certificate
        )
        (self.folder / "tokens").write_text(
            "administrator,admin,1,system:masters\ndeveloper,dev,2,developers\n"
        )
        self.api = Api(self.folder, api_port)
        etcd = f"http://127.0.0.1:{etcd_port}"
        self._start(
            PROGRAMS / "etcd",
            *("--data-dir=data", f"--listen-peer-urls=http://127.0.0.1:{peer_port}"),
            *(f"--listen-client-urls={etcd}", f"--advertise-client-urls={etcd}"),
        )
        self._start(
            PROGRAMS / "kube-apiserver",
            *(f"--etcd-servers={etcd}", f"--secure-port={api_port}", "--bind-address=127.0.0.1"),
            *("--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none"),
            *("--tls-cert-file=certificate", "--tls-private-key-file=key"),
            *("--token-auth-file=tokens", "--authorization-mode=RBAC"),
            *("--service-account-key-file=key", "--service-account-signing-key-file=key"),
            *(f"--service-account-issuer={self.api.address}", "--service-cluster-ip-range=127.1.0.0/24"),
            # These two wait for controllers, which do not run here.
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
            # The node speaks only WebSockets.
            "--feature-gates=TranslateStreamCloseWebsocketRequests=false",
            "--kubelet-preferred-address-types=InternalIP",
        )
        admin = self.kubeconfig(self.folder / "admin.json", "administrator")
        until(self._answers, "the API server")
        self._start(
            PROGRAMS / "kube-scheduler", f"--kubeconfig={admin}", "--secure-port=0", "--leader-elect=false"
        )
        self.api.send("POST", "/namespaces", {"metadata": {"name": "agents"}})
        self._run(PROGRAMS / "kubectl", f"--kubeconfig={admin}", "create", "-f", EXAMPLES / "rbac.yaml")
        login = {"metadata": {"name": "agent-login"}, "stringData": {"LOGIN": "from the secret"}}
        self.api.send("POST", f"{NAMESPACE}/secrets", login)
        status = {
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": node_port}},
        }
        self.api.send("POST", "/nodes", {"metadata": {"name": NODE}, "status": status})
        self._start(sys.executable, "-m", "tests.cluster.node", self.folder, api_port, node_port, cwd=ROOT)

    def kubeconfig(self, path, token):
        """Its current context is `test`. The context `elsewhere` has a namespace in which nothing is allowed."""
        cluster = {"server": self.api.address, "certificate-authority": str(self.folder / "certificate")}
        contexts = {"test": "agents", "elsewhere": "default"}
        config = {
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [
                {"name": name, "context": {"cluster": "test", "user": "test", "namespace": namespace}}
                for name, namespace in contexts.items()
            ],
            "current-context": "test",
        }
        path.write_text(json.dumps(config))
        return path

    def make_room(self, pods):
        """For that many pods of the documented template."""
        room = {"cpu": str(pods), "memory": "1000Gi", "pods": "100"}
        self.api.patch_status(f"/nodes/{NODE}", capacity=room, allocatable=room)

    def pods(self):
        return {pod["metadata"]["name"]: pod for pod in self.api.get(PODS)["items"]}

    def delete(self, pod):
        self.api.send("DELETE", f"{PODS}/{pod}")

    def delete_all(self):
        """In one request, since a pod that is already ending can be gone before its turn comes."""
        self.api.send("DELETE", PODS)

    def close(self):
        for process in reversed(self._running):
            process.kill()
            process.wait()

    def _answers(self):
        assert all(process.poll() is None for process in self._running), f"see the logs in {self.folder}"
        with suppress(OSError):
            return self.api.get("/namespaces/default")

    def _run(self, *command):
        subprocess.run(command, cwd=self.folder, env=self._env, check=True, capture_output=True)

    def _start(self, program, *args, cwd=None):
        with (self.folder / f"{Path(program).name}.log").open("wb") as log:
            command = [program, *map(str, args)]
            self._running.append(
                subprocess.Popen(command, cwd=cwd or self.folder, env=self._env, stdout=log, stderr=log)
            )
