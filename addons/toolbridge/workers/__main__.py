"""A worker: it reads pickled jobs from standard input and writes their outcomes back, until that input ends."""

import faulthandler
import os
import pickle
import sys


def main(most_seconds: float) -> None:
    outcomes = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # what a library prints must not pass for an outcome
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        faulthandler.dump_traceback_later(most_seconds, exit=True)  # in case the bridge is gone, and cannot end this
        outcomes.write(_do_next_job())
        outcomes.flush()
        faulthandler.cancel_dump_traceback_later()


def _do_next_job() -> bytes:
    """The function's value and None, or else None and the name of the exception that it raised."""
    function, arguments = pickle.load(sys.stdin.buffer)
    try:
        return pickle.dumps((function(*arguments), None))
    except Exception as error:
        return pickle.dumps((None, type(error).__name__))


main(float(sys.argv[1]))
