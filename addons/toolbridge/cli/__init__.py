"""The `toolbridge` command."""

import signal
import sys

from toolbridge.cli import demo
from toolbridge.cli.bridge import Problem


def main() -> int:
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        if sys.argv[1:] != ["demo"]:
            raise Problem("usage: toolbridge demo", 2)
        return demo.demo()
    except Problem as problem:
        print(f"toolbridge: {problem}", file=sys.stderr)
        return problem.status
