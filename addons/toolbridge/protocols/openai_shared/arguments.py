"""A call's arguments, where they come as deltas and then once more whole."""

from toolbridge.model.json import Malformed, as_object
from toolbridge.model.text import GrowingText

_MOST_TIMES_LONGER = 100  # or each of many tiny snapshots would have all the deltas parsed again


def unsaid_arguments(said: GrowingText, snapshot: str, relaying: bool) -> str:
    """What a snapshot adds to the deltas so far. If the two spell different calls, neither may be run.

    A relay passes both on as they are, and leaves the choice to its client.
    """
    rest = said.unsaid(snapshot)
    if rest or relaying or said.length > _MOST_TIMES_LONGER * len(snapshot):
        return rest
    so_far = said.read()
    if so_far.removeprefix("{}") == snapshot:
        return ""
    streamed, whole = as_object(so_far), as_object(snapshot)
    if streamed is None or not whole or streamed == whole:
        return ""
    if streamed:
        raise Malformed("a call's final arguments differ from those that were streamed")
    return snapshot  # the deltas were a placeholder, which mending takes off
