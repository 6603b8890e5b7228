"""The bridge's process under the `toolbridge` command. It imports first, and is then told what to do.

It is told in one line of JSON on standard input: the arguments of `launch.main`, and the file to log to, if any.
"""

import json
import os
import signal

from toolbridge.proxy.quick_start import import_quickly


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C during the imports would end in a traceback
    launch = import_quickly("toolbridge.proxy.launch")
    with open(0, "rb", buffering=0, closefd=False) as orders:  # unbuffered, as `launch` reads what follows
        line = orders.readline()
    if not line.endswith(b"\n"):
        return  # the command has ended
    order = json.loads(line)
    if order["log"]:
        with open(order["log"], "ab") as log:
            os.dup2(log.fileno(), 2)
    launch.main(*order["arguments"])


if __name__ == "__main__":
    main()
