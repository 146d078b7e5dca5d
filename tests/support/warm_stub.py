"""Has the warm process run one of Outlast's programs in this one's place, and ends as that does. See warm.py."""

import marshal
import os
import socket
import sys

# Python, the loader or an import reads these once, so only a real start obeys them.
READ_AT_START = ("PYTHON", "LC_", "LD_", "DYLD_", "OUTLAST_PORTABLE")


def main(address, module, length, *words):
    if os.environ.get("LANG") != "C.UTF-8" or any(name.startswith(READ_AT_START) for name in os.environ):
        os.execv(words[0], words)
    argv = list(words[int(length) - 1 :])
    process = {"argv": argv, "env": dict(os.environ), "cwd": os.getcwd(), "umask": os.umask(0)}
    with socket.socket(socket.AF_UNIX) as link:
        link.connect(address)
        socket.send_fds(link, [b"s"], [0, 1, 2])
        link.sendall(marshal.dumps({"module": module, "process": process}))
        code = int(link.recv(16))
    if code < 0:
        os.kill(os.getpid(), -code)
    os._exit(code)


main(*sys.argv[1:])
