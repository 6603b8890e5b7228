"""The bridge's process under the `toolbridge` command. It imports first, and is then told what to do.

It is told in one line of JSON on standard input: the arguments of `launch.main`, and the file to log to, if any.
"""

import gc
import json
import os


def main() -> None:
    gc.disable()  # imports make no garbage, and looking for it takes a tenth of their time
    from toolbridge.proxy import launch

    gc.freeze()
    gc.enable()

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
