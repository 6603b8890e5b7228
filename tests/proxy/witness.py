"""A mitmproxy script that writes down the hooks that another addon gets."""

from pathlib import Path

HOOKS = "client_connected requestheaders request responseheaders response error update client_disconnected"


def note(what):
    with Path("witnessed").open("a") as file:
        print(what, file=file)


globals().update({name: lambda _, name=name: note(name) for name in HOOKS.split()})
