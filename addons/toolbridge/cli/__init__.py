"""The `toolbridge` command. Its actions and options are in `command.py`."""

import signal
import sys
from contextlib import nullcontext

from toolbridge.cli.process import started_early


def main() -> int:
    """Run the command, and return its exit status.

    Importing is most of the time that `run` takes to start. So the bridge's process is started before this one has
    imported anything slow, and the two do that side by side.
    """
    try:
        with started_early() if sys.argv[1:2] == ["run"] else nullcontext() as process:
            from toolbridge.cli import command

            return command.main(process)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
