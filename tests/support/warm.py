"""A process that has imported Outlast, and forks its commands and supervisors for the slow tests.

Imports are most of what a short-lived program costs. A test starts `warm_stub.py` in the program's place, and the
fork takes over that stub's arguments, environment, folder and streams. From there on it runs the program's own code.
"""

import gc
import importlib
import marshal
import os
import pkgutil
import runpy
import signal
import socket
import subprocess
import sys
import tempfile
import time
import traceback
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from outlast.supervisor.system import faults, python

STUB = str(Path(__file__).with_name("warm_stub.py"))
PACKAGES = ("outlast.adapters", "outlast.supervisor", "outlast.ui.cli", "outlast.ui.present")

_real_command = python.command


@contextmanager
def serving():
    """Start the warm process, and give the path of its socket."""
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        address = f"{folder}/warm"
        listener.bind(address)
        listener.listen()
        command = [sys.executable, "-P", __file__, address, str(listener.fileno())]
        options = {"cwd": "/", "env": {"LANG": "C.UTF-8"}, "pass_fds": [listener.fileno()]}
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, **options) as server:
            listener.close()
            try:
                yield address
            finally:
                server.kill()


def stub(address, module, real):
    """The command line that stands in for `real`, which runs this module."""
    return [sys.executable, "-I", "-S", STUB, address, module, str(len(real)), *real]


def python_command(address, module, *arguments):
    """In the place of `python.command`, so that a client gets its supervisor from the warm process."""
    real = _real_command(module)
    return [*(stub(address, module, real) if module == "supervisor.service" else real), *arguments]


def _import_everything():
    for package in map(importlib.import_module, PACKAGES):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if not module.name.endswith("__main__"):
                importlib.import_module(module.name)
    models = [importlib.import_module("outlast.supervisor.core.events").Model]
    for model in models:
        model.model_rebuild()
        models += model.__subclasses__()


def _serve(address, listener):
    gc.disable()
    _import_everything()
    gc.freeze()
    gc.enable()
    python.command = partial(python_command, address)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        with listener.accept()[0] as link:
            if not os.fork():
                listener.close()
                _fork_and_report(link)


def _fork_and_report(link):
    """Be the program's parent, so that the stub learns how it ended even after a kill -9."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    try:
        streams = socket.recv_fds(link, 1, 3)[1]
        with link.makefile("rb") as file:
            request = marshal.load(file)
        if not (pid := os.fork()):
            link.close()
            _take_over(streams, **request["process"])
            os._exit(_run(request["module"]))
        link.sendall(b"%d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
    finally:
        os._exit(1)


def _take_over(streams, argv, env, cwd, umask):
    os.setsid()
    os.chdir(cwd)
    os.umask(umask)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    sys.stdin = open(0, errors="surrogateescape", closefd=False)  # noqa: SIM115
    sys.stdout = open(1, "w", errors="surrogateescape", closefd=False)  # noqa: SIM115
    sys.stderr = open(2, "w", buffering=1, errors="backslashreplace", closefd=False)  # noqa: SIM115
    sys.argv[:] = argv
    os.environ.clear()
    os.environ.update(env)
    # These remember what the environment said.
    time.tzset()
    tempfile.tempdir = None
    importlib.reload(faults)


def _run(module):
    """End as Python does, but without taking every module apart. Gives the exit code."""
    code = 0
    try:
        runpy.run_module(f"outlast.{module}", run_name="__main__")
    except SystemExit as end:
        code = end.code or 0
    except BaseException:
        traceback.print_exc()
        code = 1
    if not isinstance(code, int):
        print(code, file=sys.stderr)
        code = 1
    sys.stdout.flush()
    return code


if __name__ == "__main__":
    _serve(sys.argv[1], socket.socket(fileno=int(sys.argv[2])))
