"""The test cluster's API, as its administrator."""

import json
import ssl
from urllib.request import HTTPSHandler, ProxyHandler, Request, build_opener

NODE = "stand-in"
NAMESPACE = "/namespaces/agents"
PODS = f"{NAMESPACE}/pods"


class Api:
    def __init__(self, folder, port):
        self.address = f"https://127.0.0.1:{port}"
        tls = ssl.create_default_context(cafile=folder / "certificate")
        self._opener = build_opener(ProxyHandler({}), HTTPSHandler(context=tls))

    def get(self, path):
        return self.send("GET", path)

    def patch_status(self, path, **status):
        self.send("PATCH", f"{path}/status", {"status": status})

    def send(self, method, path, body=None):
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": "Bearer administrator", "Content-Type": kind}
        data = None if body is None else json.dumps(body).encode()
        request = Request(f"{self.address}/api/v1{path}", data, headers, method=method)
        with self._opener.open(request, timeout=60) as answer:
            return json.load(answer)
