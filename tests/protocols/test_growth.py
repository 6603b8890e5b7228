"""One more frame costs the same however many came before it. The work is counted, and not timed."""

import gc
import sys
import tracemalloc

from tests.protocols.frames import messages, responses
from toolbridge.model.events import Delta
from toolbridge.model.parts import Source
from toolbridge.model.request import Request
from toolbridge.protocols.chat.traits import TRAITS
from toolbridge.protocols.messages.fold import MessagesFold
from toolbridge.protocols.messages.read_reply import MessagesReader
from toolbridge.protocols.responses.read_reply import ResponsesReader
from toolbridge.rules.search.citations import cite_links

LITTLE = 10_000  # bytes, where a copy of what came before would take ten times as many


def reader_after(kind, frames):
    reader = kind(Request(TRAITS, "asked-model"), relaying=False, awaits_citations=False)
    reader.feed(frames)
    return reader


def bytes_needed(step, frames):
    """The least memory that `step` needs for one of `frames`. The least, since a container doubles now and then."""
    peaks = []
    for frame in frames:
        tracemalloc.start()
        try:
            step(frame)
            peaks.append(tracemalloc.get_traced_memory()[1])
        finally:
            tracemalloc.stop()
    return min(peaks)


def lines_run(step, frame):
    events = []

    def trace(_frame, event, _argument):
        events.append(event)
        return trace

    before = sys.gettrace()
    gc.disable()  # a collection would run the finalisers of other tests' objects, and their lines would count
    sys.settrace(trace)
    try:
        step(frame)
    finally:
        sys.settrace(before)
        gc.enable()
    return events.count("line")


def new_usage_keys(numbers):
    return [{"type": "message_delta", "usage": {f"key{number}": 1}} for number in numbers]


def test_a_broken_call_that_is_done_again_and_again_is_not_parsed_each_time():
    arguments = responses.arguments('{"a":"' + "x" * 200_000 + '",}', responses.at("fc_1", 0))
    done = responses.done(responses.call("tide"))
    reader = reader_after(ResponsesReader, [responses.added(responses.call("tide")), arguments, *[done] * 20])
    assert bytes_needed(reader.read, [done] * 3) < LITTLE


def test_a_new_item_does_not_look_at_every_message_that_never_finished():
    def lines_after(count):
        frames = []
        for index in range(count):
            frames.append(responses.added(responses.message(id=f"m{index}"), index))
            frames.append(responses.delta("x", responses.at(f"m{index}", index, 0)))
        reader = reader_after(ResponsesReader, frames)
        return lines_run(reader.read, responses.added(responses.message(id="last"), count))

    assert lines_after(500) == lines_after(5)


def test_a_delta_does_not_copy_those_before_it_in_the_same_read():
    delta = responses.delta("x" * 1000)
    reader = reader_after(ResponsesReader, [delta] * 200)
    assert bytes_needed(reader.read, [delta] * 3) < LITTLE
    assert [event.text for event in reader.take() if isinstance(event, Delta)] == ["x" * 203_000]


def test_a_new_usage_key_does_not_make_the_reader_copy_the_others():
    reader = reader_after(MessagesReader, [messages.start(), *new_usage_keys(range(4000))])
    assert bytes_needed(reader.read, new_usage_keys("abc")) < LITTLE


def test_a_new_usage_key_does_not_make_the_fold_copy_the_others():
    fold = MessagesFold()
    for frame in new_usage_keys(range(4000)):
        fold.add(frame)
    assert bytes_needed(fold.add, new_usage_keys("abc")) < LITTLE
    assert len(fold.result()["usage"]) == 4003


def test_links_to_one_page_do_not_each_repeat_a_huge_title():
    url = "https://tides.example/"
    citations = cite_links(f"{url} " * 100, [Source(url, "t" * 100_000)])
    assert [citation.title for citation in citations] == ["t" * 300] * 100
