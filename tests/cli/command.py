"""The `toolbridge` command, as a user with an empty home runs it."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

from tests.support.bridge import KEY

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

    def wrap(self, client):
        """From now on, that real client is started by `toolbridge run`."""
        command = ["env", f"UPSTREAM_KEY={KEY}", self.program, "run", "--config", self.settings, client.binary]
        client.binary = executable(self.folder / "wrapped", f'exec {shlex.join(map(str, command))} "$@"')
        return client


def executable(path, script):
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path
