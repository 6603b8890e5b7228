"""How a reply travels changes nothing in it."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests import offline
from tests.protocols.hearing import hear
from tests.protocols.streams import AFTER_A_PAUSE, STREAMS, WRITTEN, boundaries, load, protocol_of, split
from tests.support import wire
from tests.support.script import Call, Reasoning, Search, Source, Stop, Text, Usage, unpack
from tests.support.upstream import Response
from toolbridge.protocols.base.reading import ReplyReader

# Without the private citation marker and the `<` of a think tag, which are meant to vanish.
words = st.text(st.characters(codec="utf-8", exclude_characters="\ue200<"), min_size=1, max_size=30)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3),
    max_leaves=5,
)
sources = st.lists(st.integers(1, 4), unique=True, max_size=3).map(
    lambda numbers: [Source(f"https://site{number}.example/", f"Site {number}") for number in numbers]
)
steps = (
    st.builds(Text, words, sources)
    | st.builds(Reasoning, words)
    | st.builds(Call, st.sampled_from(["tide", "moon"]), st.dictionaries(words, values, max_size=3))
    | st.builds(Search, words, sources)
)
endings = st.sampled_from([[], [], [Usage(900, 50, 800)], [Text("cut"), Stop("length")], [Text("no"), Stop("refusal")]])
scripts = st.builds(list.__add__, st.lists(steps, min_size=1, max_size=5), endings)
half_as_many = settings(max_examples=settings.default.max_examples // 2)


def timeless(reply):
    return {key: value for key, value in reply.whole.items() if key not in ("created", "created_at")}


def outline(reply):
    """For replies to one script, whose ids differ."""
    return reply, reply.kinds, len(reply.signatures)


def hear_in(reads, client, name, stream=True):
    return hear(client, protocol_of(name), reads, AFTER_A_PAUSE, stream=stream, search=True)


@given(st.data())
@pytest.mark.parametrize("client", wire.PROTOCOLS)
def test_any_split_of_a_stream_gives_the_same_reply(client, data):
    name = data.draw(st.sampled_from(WRITTEN))
    sent = load(name).replace(b"\n", data.draw(st.sampled_from([b"\n", b"\r\n", b"\r"])))
    reads = split(sent, data.draw(st.sets(st.integers(0, len(sent)), max_size=40)))
    assert timeless(hear_in(reads, client, name)) == timeless(hear_in([load(name)], client, name))


@pytest.mark.parametrize("name", STREAMS)
def test_reading_a_run_of_text_as_one_changes_nothing(client, name, monkeypatch):
    in_runs = hear_in([load(name)], client, name)
    for reader in ReplyReader.__subclasses__():
        monkeypatch.setattr(reader, "more_text", ReplyReader.more_text)

    frame_by_frame = hear_in([load(name)], client, name)

    assert (in_runs.result.status, timeless(in_runs)) == (frame_by_frame.result.status, timeless(frame_by_frame))


@pytest.mark.parametrize("name", STREAMS)
def test_a_stream_read_at_once_by_the_event_or_in_scraps_gives_the_same_reply(client, name):
    sent = load(name)
    whole = hear_in([sent], client, name)
    for offsets in (boundaries(sent), range(0, len(sent), 1 if name in WRITTEN else 101)):
        scraps = hear_in(split(sent, offsets), client, name)
        assert (scraps.result.status, timeless(scraps)) == (whole.result.status, timeless(whole))


@pytest.mark.parametrize("name", STREAMS)
def test_a_folded_stream_equals_the_json_reply(client, name):
    streamed, folded = (hear_in([load(name)], client, name, stream) for stream in (True, False))
    if streamed.error:
        assert folded.error.endswith(streamed.error)
    elif client == "genai":  # a stream's last signature has an empty part of its own
        assert (streamed, streamed.signatures) == (folded, folded.signatures)
    elif client == protocol_of(name) == "chat":  # vendors' own fields have no agreed way of adding up
        assert streamed == folded
    else:
        assert timeless(streamed) == timeless(folded)


@half_as_many
@given(script=scripts)
@pytest.mark.parametrize("provider", wire.PROTOCOLS)
@pytest.mark.parametrize("client", wire.PROTOCOLS)
def test_any_reply_is_the_same_and_intact_whichever_side_streams(client, provider, script):
    to = offline.settings(provider, "mend = false")  # a script may be empty
    if provider == "genai":  # beside functions it is not sent the search, so only its last text waits for citations
        script = sorted(script, key=lambda step: isinstance(step, Text))
    first, *others = [
        hear(client, to, Response(write(provider, script)), stream=stream, search=True)
        for write in (wire.stream, wire.reply)
        for stream in (True, False)
    ]
    if provider == "genai":  # its search and last signature follow a streamed text, and come with a whole one
        assert others == [first] * 3
    else:
        assert [outline(other) for other in others] == [outline(first)] * 3

    said, usage, stop = unpack(script)
    texts = [step for step in said if isinstance(step, Text)]
    assert re.sub(r" \(\[site\S+?\)\)", "", first.text) == "".join(step.text for step in texts)
    assert set(first.cited_urls) == {source.url for step in texts for source in step.cites}
    assert first.reasoning == "".join(step.text for step in said if isinstance(step, Reasoning))
    assert first.called == [(step.name, step.arguments) for step in said if isinstance(step, Call)]
    assert (first.stop, first.usage) == (stop, usage)
    if "chat" not in (client, provider) and provider != "genai":  # which makes one search of all its queries
        assert [found.query for found in first.found] == [step.query for step in said if isinstance(step, Search)]
