"""Importing the bridge in less time, since that is nearly all that it adds to mitmproxy's start."""

import gc
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from types import ModuleType


def import_quickly(name: str) -> ModuleType:
    """Import a module that needs most of the bridge, with the garbage collector off.

    Imports make next to no garbage, and looking for it takes a seventh of their time. What they made is then frozen,
    so that no later collection goes through it either.
    """
    if name in sys.modules:  # the script is being reloaded. Flows that were frozen now would never be freed.
        return sys.modules[name]
    gc.disable()
    try:
        for shared in ("mitmproxy.tools.main", "yarl"):  # so that the two threads below wait for no module in common
            import_module(shared)
        # Half of aiohttp's import is OpenSSL reading certificates, and meanwhile other imports can run.
        with ThreadPoolExecutor() as background:
            background.submit(import_module, "aiohttp")
            import_module("toolbridge.exchange.exchange")
        return import_module(name)
    finally:
        gc.freeze()
        gc.enable()
