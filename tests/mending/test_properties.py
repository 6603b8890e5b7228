"""What must hold for any text, any arguments and any split of a stream."""

import json
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from tests.mending.asking import calling, question, reply_to, saying
from tests.mending.samples import CALLS, WRITTEN
from toolbridge.rules.mending.finder import OPENERS

_BITS = [*OPENERS, "</tool_call>", "<think>", "```", "`", "\n", "\n\n", " ", "{", "}", '"', "<", "[", "é", "word " * 70]
markup = st.lists(st.sampled_from(_BITS), max_size=12).map("".join)
calls = st.sampled_from(sorted(WRITTEN.values()))

_LOOKALIKES = st.sampled_from(["5", "true", "null", "[1]", '{"a": 1}', "\\d", "{}"])
_SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False)
values = st.recursive(
    _SCALARS | _LOOKALIKES | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=8,
)
objects = st.dictionaries(st.sampled_from(["a", "name", "arguments", "input"]), values, min_size=1)


def split(data, text):
    cuts = sorted(data.draw(st.sets(st.integers(0, len(text)), max_size=12)) | {0, len(text)})
    return [text[start:end] for start, end in pairwise(cuts)]


def schema_of(data, value):
    """A schema that `value` fits, which may allow other types too."""
    match value:
        case dict():
            schema = {"type": "object", "properties": {key: schema_of(data, item) for key, item in value.items()}}
        case list():
            schema = {"type": "array", "items": {"anyOf": [schema_of(data, item) for item in value] or [{}]}}
        case _:
            names = {str: "string", bool: "boolean", int: "integer", float: "number", type(None): "null"}
            schema = {"type": names[type(value)]}
    other = data.draw(st.sampled_from([None, {}, {"type": "integer"}, {"type": "array"}, {"type": "string"}]))
    return schema if other is None else {"anyOf": [other, schema]}


def tool_for(data, arguments):
    properties = {key: schema_of(data, value) for key, value in arguments.items()}
    return question("responses", tools={"run": {"type": "object", "properties": properties}})


@given(st.data(), objects)
def test_arguments_that_fit_their_schema_keep_their_values(data, arguments):
    reply = reply_to(calling("run", *split(data, json.dumps(arguments))), body=tool_for(data, arguments))
    assert reply.called == [("run", arguments)]


@given(st.data(), objects)
def test_arguments_that_stop_short_are_never_completed(data, arguments):
    text = json.dumps(arguments)
    cut = text[: data.draw(st.integers(1, len(text) - 1))]
    assert reply_to(calling("run", cut), body=tool_for(data, arguments)).result.report.mends == []


@given(st.data(), markup)
def test_text_with_no_call_in_it_arrives_byte_for_byte(data, text):
    text = data.draw(st.sampled_from(["", "So "])) + text.removeprefix("<think>") + "."
    text = text.replace("<think>", "x<think>", 1)
    reply = reply_to(saying(*split(data, text)))
    assert (reply.text, reply.called) == (text, [])


@given(st.data(), markup, calls, st.just("") | markup)
def test_any_split_of_a_stream_gives_the_same_text_and_calls(data, before, call, after):
    text = before + call + after
    whole, pieces = reply_to(saying(text)), reply_to(saying(*split(data, text)))
    assert (pieces.text, pieces.reasoning, pieces.called) == (whole.text, whole.reasoning, whole.called)


def test_a_stream_of_single_characters_gives_the_same_calls():
    for text in WRITTEN.values():
        assert reply_to(saying(*text), thorough=False).called == CALLS


@given(st.data(), calls, st.sampled_from(["````", "~~~", "`````json"]), st.booleans())
def test_a_call_in_a_code_fence_never_runs(data, call, fence, is_closed):
    text = f"Like this:\n{fence}\n{call}\n" + (fence.removesuffix("json") if is_closed else "")
    reply = reply_to(saying(*split(data, text)))
    assert (reply.text, reply.called) == (text, [])


@given(st.data(), calls, st.sampled_from(["runs", "ru", "run_2", "x.run", "rm"]))
def test_a_call_of_an_undeclared_tool_never_runs(data, call, name):
    text = call.replace("run", name)
    reply = reply_to(saying(*split(data, text)))
    assert (reply.text, reply.called) == (text, [])
