"""Asking a client about itself, before it is started."""

import os
import subprocess
from tempfile import TemporaryDirectory

_PATIENCE = 10  # seconds
_NEEDED = ("PATH", "HOME", "SYSTEMROOT")  # by a wrapper that finds the real program


def printed_by(command: list[str], home_variable: str, env: dict[str, str] | None = None, typed: str = "") -> str:
    """What the command prints, or nothing if it cannot run.

    It gets no key. `home_variable` gives it an empty folder of settings, because clients write there as they start.
    """
    with TemporaryDirectory(prefix="toolbridge-") as home:
        needed = {name: os.environ[name] for name in _NEEDED if name in os.environ}
        try:
            ended = subprocess.run(
                [os.path.abspath(command[0]), *command[1:]],
                cwd=home,
                env={**needed, **(env or {}), home_variable: home},
                input=typed.encode(),
                capture_output=True,
                timeout=_PATIENCE,
            )
        except (OSError, subprocess.TimeoutExpired):
            return ""
    return ended.stdout.decode(errors="replace")
