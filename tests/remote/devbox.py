"""Another machine: a real sshd on loopback, with its own keys, HOME and state folder, behind a link that can fail."""

import getpass
import os
import shutil
import socket
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from ..support.user import until


class Wire:
    """Relays TCP. When muted, the open connections stay open, and carry nothing."""

    def __init__(self, to):
        self._to, self._ends, self._muted = to, [], set()
        self._door = socket.create_server(("127.0.0.1", 0))
        self.port = self._door.getsockname()[1]
        self.up = True
        threading.Thread(target=self._accept, daemon=True).start()

    def mute(self):
        self.up = False
        self._muted |= set(self._ends)

    def cut(self):
        self.up = False
        for end in self._ends:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def close(self):
        self._ends.append(self._door)
        self.cut()
        for end in self._ends:
            end.close()

    def _accept(self):
        with suppress(OSError):
            while near := self._door.accept()[0]:
                if not self.up:
                    near.close()
                    continue
                far = socket.create_connection(("127.0.0.1", self._to))
                self._ends += [near, far]
                for pair in (near, far), (far, near):
                    threading.Thread(target=self._carry, args=pair, daemon=True).start()

    def _carry(self, source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                if source not in self._muted:
                    sink.sendall(data)
        with suppress(OSError):
            if source not in self._muted:
                sink.shutdown(socket.SHUT_WR)


class Devbox:
    def __init__(self, user, name="devbox", **env):
        if not (sshd := shutil.which("sshd", path=os.defpath + ":/usr/sbin")) or not shutil.which("ssh"):
            pytest.skip("OpenSSH is not installed: on Debian, `apt-get install openssh-server`")
        self.user, self.home = user, user.folder / name
        self.state = self.home / "state"
        self.home.mkdir()
        for key in ("host", "client"):
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.home / key], check=True)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        env = {
            "HOME": self.home,
            "PATH": user.env["PATH"],
            "OUTLAST_HOME": self.state,
            "WHERE": name,
            **env,
        }
        settings = {
            "ListenAddress": f"127.0.0.1:{port}",
            "HostKey": self.home / "host",
            "AuthorizedKeysFile": self.home / "client.pub",
            "AuthenticationMethods": "publickey",
            "SetEnv": " ".join(f'"{name}={value}"' for name, value in env.items()),
            **dict.fromkeys(["StrictModes", "UsePAM", "PermitUserRC"], "no"),
            "PidFile": "none",
        }
        (self.home / "sshd_config").write_text("".join(f"{key} {value}\n" for key, value in settings.items()))
        if os.getuid() == 0:
            Path("/run/sshd").mkdir(exist_ok=True)  # as root, it insists
        log = self.home / "sshd.log"
        self._sshd = subprocess.Popen(
            [sshd, "-D", "-E", log, "-f", self.home / "sshd_config"], env={}, cwd="/"
        )
        until(lambda: log.exists() and "Server listening" in log.read_text(), "sshd to listen")
        self.wire = Wire(port)
        (self.home / "known").write_text(
            f"[127.0.0.1]:{self.wire.port} {(self.home / 'host.pub').read_text()}"
        )
        self.options = {
            "HostName": "127.0.0.1",
            "Port": self.wire.port,
            "User": getpass.getuser(),
            "IdentityFile": self.home / "client",
            "UserKnownHostsFile": self.home / "known",
            "IdentityAgent": "none",
            "IdentitiesOnly": "yes",
        }
        self.ssh = ["ssh", "-F", "none", *(f"-o{key}={value}" for key, value in self.options.items()), name]
        self.configure()

    def configure(self, *words, silence=30):
        command = [*self.ssh, *(words or ["outlast", "worker"])]
        self.user.configure(workers={"devbox": {"command": command, "silence": silence}})

    def worktrees(self):
        return [path.parent for path in self.state.glob("remote/*/*/*/.git") if path.is_file()]

    def processes(self):
        return [each for each in self.user.processes() if each.info["cwd"].startswith(f"{self.home}/")]

    def close(self):
        self.wire.up = True
        self.user.client.shut_down()
        self.wire.close()
        self._sshd.terminate()
        self._sshd.wait()


class Farm:
    """Two of those, which `ssh` on the person's PATH knows as box1 and box2."""

    def __init__(self, user):
        self.box1, self.box2 = Devbox(user, "box1"), Devbox(user, "box2")
        (folder := user.folder / "ssh").mkdir()
        with (folder / "config").open("w") as config:
            for box in (self.box1, self.box2):
                config.write(f"Host {box.home.name}\n")
                config.writelines(f"  {key} {value}\n" for key, value in box.options.items())
        # ssh looks for its settings in the account's home folder, whatever HOME is.
        (folder / "ssh").write_text(f'#!/bin/sh\nexec {shutil.which("ssh")} -F {folder}/config "$@"\n')
        (folder / "ssh").chmod(0o755)
        user.env["PATH"] = f"{folder}:{user.env['PATH']}"

    def settings(self, **more):
        return {"hosts": ["box1", "box2"], **more}

    def close(self):
        self.box1.close()
        self.box2.close()
