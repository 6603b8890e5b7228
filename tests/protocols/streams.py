"""Whole upstream streams by name: this project's own, and the recorded ones where those are at hand."""

import re
from itertools import pairwise

from tests.protocols.frames import messages
from tests.support.samples import ROOT, recording, recordings

_FOLDER = ROOT / "fixtures/streams"
WRITTEN = sorted(path.relative_to(_FOLDER).as_posix() for path in _FOLDER.glob("*/*.sse"))
STREAMS = WRITTEN + recordings("*/*.sse")
AFTER_A_PAUSE = [messages.start(), *messages.text(0, "More."), messages.ending(), messages.STOP]


def load(name):
    return (_FOLDER / name).read_bytes() if name in WRITTEN else recording(name)


def protocol_of(name):
    return name.partition("/")[0]


def boundaries(data):
    """The offset of the end of each event."""
    return [match.end() for match in re.finditer(b"\n\n", data)]


def split(data, offsets):
    edges = [0, *sorted(offsets), len(data)]
    return [data[start:end] for start, end in pairwise(edges) if start < end]
