"""Keeps the tests, and every process they start, on a network that has only loopback.

A process in a user namespace cannot go back to the network it left. So one child stays behind, and runs the few
commands that need a package index. pytest-xdist's workers inherit both the namespace and that child's address.
"""

import atexit
import os
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
import threading
from multiprocessing.connection import Client, Listener
from pathlib import Path

OUTSIDE = "TOOLBRIDGE_TESTS_OUTSIDE"
SIOCSIFFLAGS, IFF_UP = 0x8914, 1


def isolate():
    """Move this process, if the system allows it. Call it before any thread starts."""
    if is_isolated() or not hasattr(os, "unshare") or _run_self("try").wait() != 0:
        return
    folder = tempfile.mkdtemp(prefix="toolbridge-")
    address = os.path.join(folder, "outside")
    outside = _run_self(address, stdin=subprocess.PIPE)
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    atexit.register(outside.communicate)
    _unshare()
    os.environ[OUTSIDE] = address
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        del os.environ[name]


def is_isolated():
    return OUTSIDE in os.environ


def run_outside(command, **options):
    """`subprocess.run` with the network and environment that pytest started with. Output is captured as text."""
    options = {"capture_output": True, "text": True, **options}
    if not is_isolated():
        return subprocess.run(command, **options)
    with Client(os.environ[OUTSIDE]) as connection:
        connection.send((command, options))
        outcome = connection.recv()
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _unshare():
    import fcntl  # not on Windows

    user, group = os.getuid(), os.getgid()
    try:
        os.unshare(os.CLONE_NEWNET)
    except PermissionError:
        os.unshare(os.CLONE_NEWUSER | os.CLONE_NEWNET)
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))


def _run_self(argument, **options):
    return subprocess.Popen([sys.executable, "-I", __file__, argument], stderr=subprocess.DEVNULL, **options)


def _serve(listener):
    while True:
        with listener.accept() as connection:
            command, options = connection.recv()
            try:
                connection.send(subprocess.run(command, **options))
            except Exception as error:
                connection.send(error)


if __name__ == "__main__":
    if sys.argv[1] == "try":  # some systems allow the first step and refuse a later one, which cannot be undone
        _unshare()
    else:
        threading.Thread(target=_serve, args=[Listener(sys.argv[1])], daemon=True).start()
        sys.stdin.read()
