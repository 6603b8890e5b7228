"""Setting up the process for long histories, each of which is thousands of short-lived objects and a few large ones."""

import gc

from toolbridge.model.limits import MB


def tune() -> None:
    # A full collection stops every stream to look through the modules that are loaded by now.
    gc.freeze()
    gc.set_threshold(20_000)
    # glibc keeps twice as much free memory as the largest block that it has seen freed. With less than a request
    # needs, each one would fault its pages in again.
    bytes(8 * MB)
