"""A full-screen program in tmux, which a test types at and reads as a user would."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.support.bridge import eventually
from tests.support.needs import needs


class Terminal:
    def __init__(self, command, folder, env):
        needs(shutil.which("tmux"), "tmux")
        self._sockets = tempfile.TemporaryDirectory(prefix="tmux-")  # a socket's path must be short
        variables = [f"{name}={value}" for name, value in {"TERM": "xterm-256color", "LANG": "C.UTF-8", **env}.items()]
        # `cat` keeps the last screen up once the program has ended.
        kept_open = ["sh", "-c", '"$@"; exec cat', "sh", "env", "-i", *variables, *map(str, command)]
        self._tmux("new-session", "-d", "-x", "160", "-y", "60", "-c", str(folder), *kept_open)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._tmux("kill-server")
        self._sockets.cleanup()

    @property
    def screen(self):
        return self._tmux("capture-pane", "-p", "-J")

    def wait_for(self, text, timeout=30):
        """The screen, once it shows this text."""
        assert eventually(lambda: text in self.screen, timeout), f"{text!r} is not on the screen:\n{self.screen}"
        return self.screen

    def press(self, *keys):
        self._tmux("send-keys", *keys)

    def enter(self, line):
        """Paste a line and send it. Typed this fast, its Enter would be taken for part of a paste."""
        self._tmux("set-buffer", line)
        self._tmux("paste-buffer", "-p")
        self.wait_for(line)
        self.press("Enter")

    def _tmux(self, *arguments):
        socket = Path(self._sockets.name, "socket")
        command = ["tmux", "-u", "-f", "/dev/null", "-S", socket, *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout
