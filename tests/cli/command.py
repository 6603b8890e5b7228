"""The `toolbridge` command, as a user with an empty home runs it."""

import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

from tests.support.bridge import KEY, StartupError, eventually

BIN = Path(sys.executable).parent


class Toolbridge:
    def __init__(self, folder, programs=BIN):
        self.program = programs / "toolbridge"
        self.folder = folder
        self.home, self.project, self.temporary = (folder / name for name in ("home", "project", "temporary"))
        for each in (self.home, self.project, self.temporary):
            each.mkdir()
        self.env = {
            "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(self.home),
            "XDG_CONFIG_HOME": str(self.home / ".config"),
            "TMPDIR": str(self.temporary),
            "UPSTREAM_KEY": KEY,
        }
        self.settings = self.home / ".config/toolbridge/toolbridge.toml"

    def configure(self, settings):
        self.settings.parent.mkdir(parents=True, exist_ok=True)
        self.settings.write_text(settings, encoding="utf-8")

    def __call__(self, *arguments, env=None, input=""):
        options = {"cwd": self.project, "env": self.env | (env or {}), "text": True, "timeout": 120}
        return subprocess.run([self.program, *arguments], input=input, capture_output=True, **options)

    def start(self, *arguments, **options):
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "start_new_session": True} | options
        return subprocess.Popen([self.program, *arguments], cwd=self.project, env=self.env, text=True, **options)

    def serve(self, *arguments):
        return Served(self, self.program, "serve", "-p", "0", *arguments)

    def wrap(self, client):
        """From now on, that real client is started by `toolbridge run`."""
        command = ["env", f"UPSTREAM_KEY={KEY}", self.program, "run", "--config", self.settings, client.binary]
        client.binary = executable(self.folder / "wrapped", f'exec {shlex.join(map(str, command))} "$@"')
        return client


def executable(path, script):
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


class Served:
    """A running `toolbridge serve`, and what it has printed."""

    def __init__(self, toolbridge, *command):
        self._log = toolbridge.folder / "log"
        options = {"cwd": toolbridge.project, "env": toolbridge.env, "stdin": subprocess.DEVNULL}
        with self._log.open("w") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True, **options)

    def __enter__(self):
        eventually(lambda: "# Ready" in self.log or self.process.poll() is not None, 60)
        if "# Ready" not in self.log:
            self.__exit__()
            raise StartupError(self.log)
        self.url = "http://" + re.search(r"listening at (\S+\d)", self.log)[1]
        self.port = int(self.url.rpartition(":")[2])
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGINT)
        self.process.wait(30)

    @property
    def log(self):
        return self._log.read_text()
