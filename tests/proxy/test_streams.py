"""How a view folds a stream that is still running."""

import pytest

from tests.support import wire
from tests.support.script import Call, Reasoning, Text
from toolbridge.protocols import PROTOCOLS
from toolbridge.proxy.views import streams

SCRIPT = [Reasoning("The moon decides."), Text("High tide is at six."), Call("write", {"text": "Low tide is at noon."})]


@pytest.fixture(autouse=True)
def nothing_shown_before():
    streams._recent.clear()


def as_it_grows(protocol, line_end=b"\n"):
    """What is shown after each few bytes, by how much of the stream has come."""
    whole = b"".join(wire.stream(protocol, SCRIPT)).replace(b"\r\n", b"\n").replace(b"\n", line_end)
    beginnings = [whole[:length] for length in range(3, len(whole), 97)]
    return {data: streams.folded(data, PROTOCOLS[protocol]) for data in [*beginnings, whole]}


@pytest.mark.parametrize("protocol", wire.PROTOCOLS)
def test_a_text_shows_before_it_is_whole(protocol):
    shown = map(str, as_it_grows(protocol).values())

    assert any("High" in each and "six." not in each for each in shown)


@pytest.mark.parametrize("protocol", ["messages", "responses", "chat"])  # Gemini sends a call in one piece
def test_a_calls_long_argument_shows_before_it_is_whole(protocol):
    *earlier, last = map(str, as_it_grows(protocol).values())

    assert any("Low" in each and "noon." not in each for each in earlier)
    assert "unfinished" not in last


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
@pytest.mark.parametrize("protocol", wire.PROTOCOLS)
def test_reading_on_gives_what_reading_afresh_does(protocol, line_end):
    for data, shown in as_it_grows(protocol, line_end).items():
        streams._recent.clear()
        assert streams.folded(data, PROTOCOLS[protocol]) == shown
