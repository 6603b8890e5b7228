"""Starting the bridge's process, which then waits to be told what to do. Its side is `proxy/__main__.py`."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

type Process = subprocess.Popen[bytes]


def start(in_background: bool, log: IO[str] | None = None) -> Process:
    # Without -P, a cloned repository in the current folder could supply the code that holds the keys.
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "toolbridge.proxy"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=log,
        close_fds=False,  # the log that it is told of may be a shell's >(...)
        # In the background it must not get the Ctrl-C that is meant for the client.
        start_new_session=in_background,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0) if in_background else 0,
    )


@contextmanager
def started_early() -> Iterator[Process]:
    """A process for a bridge in the background. It is ended after the block if it was never used."""
    process = start(in_background=True)
    try:
        yield process
    finally:
        assert process.stdin
        if not process.stdin.closed:
            process.kill()
            process.communicate()
