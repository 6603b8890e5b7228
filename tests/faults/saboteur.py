"""A mitmproxy script, loaded after the bridge, that plants a bug in it.

While the file `sabotage` holds "MODULE ATTRIBUTE N", the Nth call to that function raises. It is read at the next
client connection, and then removed.
"""

import sys
from functools import reduce
from itertools import count
from pathlib import Path


def client_connected(client):
    order = Path("sabotage")
    if not order.exists():
        return
    module, attribute, fatal = order.read_text().split()
    order.unlink()
    *path, name = attribute.split(".")
    owner = reduce(getattr, path, sys.modules[f"toolbridge.{module}"])
    original, calls = getattr(owner, name), count(1)

    def broken(*arguments, **options):
        if next(calls) < int(fatal):
            return original(*arguments, **options)
        setattr(owner, name, original)
        raise ZeroDivisionError("planted")

    setattr(owner, name, broken)
