"""A running proxy, with all of its child processes, as the kernel sees it."""

import os
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil

START_TIMEOUT_S = 120


class Process:
    def __init__(self, command, home, env):
        self._log = home / "log"
        base = {"PATH": os.defpath, "HOME": str(home), "TMPDIR": str(home), "LANG": "C.UTF-8"}
        self.spawned = time.perf_counter()
        with self._log.open("wb") as log:
            self._root = psutil.Popen(
                list(map(str, command)), cwd=home, env=base | env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    @property
    def log(self):
        return self._log.read_text(errors="replace")

    def await_port(self, port):
        """Wait until it accepts a connection."""
        while self._root.poll() is None and time.perf_counter() - self.spawned < START_TIMEOUT_S:
            with suppress(OSError), socket.create_connection(("127.0.0.1", port), timeout=1):
                return
            time.sleep(0.01)
        raise SystemExit(f"{self._root.args[0]} did not start. Its log ends:\n{self.log[-2000:]}")

    def close(self):
        tree = self._tree()
        with suppress(psutil.Error):
            self._root.terminate()
            self._root.wait(2)
        for process in tree:
            with suppress(psutil.Error):
                process.kill()
        self._root.wait()

    def settled_cpu_s(self):
        """CPU time once it is idle, or after 3 s, so that work put off until after a reply is counted."""
        now = self._sum(cpu_s)
        for _ in range(60):
            time.sleep(0.05)
            before, now = now, self._sum(cpu_s)
            if now - before < 0.002:
                break
        return now

    def rss_mib(self):
        return self._sum(lambda process: process.memory_info().rss) / 2**20

    def peak_rss_mib(self):
        return self._sum(_peak_rss_kib) / 2**10

    def sockets(self):
        return self._sum(_sockets)

    def _tree(self):
        with suppress(psutil.Error):
            return [self._root, *self._root.children(recursive=True)]
        return []

    def _sum(self, gauge):
        total = 0
        for process in self._tree():
            with suppress(OSError, psutil.Error):  # it has just ended
                total += gauge(process)
        return total


def cpu_s(process):
    """psutil counts in ticks of 10 ms. The clock that clock_getcpuclockid(3) names counts in nanoseconds."""
    times = process.cpu_times()
    return time.clock_gettime(~process.pid << 3 | 2) + times.children_user + times.children_system


def _peak_rss_kib(process):
    lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith("VmHWM:"))


def _sockets(process):
    return sum(os.readlink(handle).startswith("socket:") for handle in Path(f"/proc/{process.pid}/fd").iterdir())
