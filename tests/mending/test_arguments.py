"""The names and arguments of real calls."""

import json

import pytest

from tests.exchange import spelling
from tests.mending.asking import calling, question, reply_to, saying
from tests.mending.samples import RUN
from tests.protocols.frames.chat import DONE, chunk, fragment

LS = '{"command": "ls"}'
PATCH = "*** Begin Patch\n*** Add File: a.txt\n+*** stars ***\n*** End Patch\n"


def arguments_of(reply):
    """What a Responses client is given to run, which its deltas must also spell."""
    events = reply.result.events
    [item] = [event["item"] for event in events if event["type"] == "response.output_item.done"]
    given = item.get("arguments", item.get("input"))
    assert "".join(event.get("delta", "") for event in events) == given
    return given


MENDED = {
    "sent twice": ([LS, '{"command":"ls"}'], {}),
    "after {}": (["{}", LS], {}),
    "before {}": ([LS, "{}"], {}),
    "cumulative": ([LS[:length] for length in (1, 5, 14, 16, len(LS))], {}),
    "cumulative, with braces": (['{"command": "{', '{"command": "{\\"}', '{"command": "{\\"}"}'], {"command": '{"}'}),
    "encoded as a string": ([json.dumps(LS)], {}),
    "in a fence": ([f"```json\n{LS}\n```"], {}),
    "with markup after it": ([LS, "}</tool_call>"], {}),
    "inside the whole call": ([f'{{"name": "run", "arguments": {LS}}}'], {}),
    "an array as a string": (['{"command": "ls", "paths": "[\\"a\\"]"}'], {"paths": ["a"]}),
    "scalars as strings": (['{"command": "ls", "timeout": "5", "quiet": "True"}'], {"timeout": 5, "quiet": True}),
    "a whole number with a point": (['{"command": "ls", "wait": 3000.0}'], {"wait": 3000}),
    "null for an optional field": (['{"command": "ls", "timeout": null}'], {}),
    "null as a word": (['{"command": "null", "timeout": "None", "quiet": "null"}'], {"command": "null"}),
    "an escape that JSON lacks": ([r'{"command": "grep \"\d+\.\""}'], {"command": r'grep "\d+\."'}),
    "a raw line break": (['{"command": "a\nb"}'], {"command": "a\nb"}),
    "Python's spelling": (["{'command': 'it\\'s \"a\"', quiet: False,}"], {"command": 'it\'s "a"', "quiet": False}),
}
LEFT_ALONE = {
    "fitting": '{ "command": "[1]", "label": "5", "wait": 0.50 }',
    "two different objects": LS + '{"command": "rm"}',
    "two that may be one growing": LS + '{"command": "ls", "quiet": true}',
    "cut off": '{"command": "rm -r /tmp/a',
    "lacking its brace": '{"command": "rm -r /tmp/a"',
    "a whole copy and a cut one": LS + LS[:9],
    "escapes with two readings": r'{"command": "del C:\dir\new"}',
    "a raw string beside one that may be raw too": r'{"command": "del C:\dir", "label": "C:\temp\new"}',
    "a raw line break beside an escaped one": '{"command": "a\nb", "label": "a\\nb"}',
    "a number that is all but whole": '{"command": "ls", "wait": 1.00000000000000000001}',
    "cut off two levels deep": '{"command": {"command": {"command": "ls"}',
    "a key given twice": '{"command": "ls", "command": "rm", "timeout": "5"}',
    "a string where an array is due": '{"command": "ls", "paths": "a b"}',
    "a fraction where an integer is due": '{"command": "ls", "timeout": "1.5"}',
    "lacking a required field": '{"timeout": "5"}',
}


@pytest.mark.parametrize("slip", MENDED)
def test_arguments_with_one_reading_are_mended(slip):
    pieces, expected = MENDED[slip]
    reply = reply_to(calling("run", *pieces))
    assert arguments_of(reply) == json.dumps({"command": "ls"} | expected, separators=(",", ":"))
    assert [mend["before"] for mend in reply.result.report.mends] == ["".join(pieces)]


@pytest.mark.parametrize("case", LEFT_ALONE)
def test_other_arguments_reach_the_client_as_they_are(case):
    reply = reply_to(calling("run", LEFT_ALONE[case]))
    assert arguments_of(reply) == LEFT_ALONE[case]
    assert reply.result.report.mends == []


@pytest.mark.parametrize("number", ["0.12345678901234567890123", "1E+400", "1E-400", "12345678901234567890123.5"])
def test_a_mend_keeps_every_digit_of_a_number(number):
    arguments = f'{{"command": "ls", "timeout": 5.0, "wait": {number}}}'
    written = f"<function=run><parameter=command>ls</parameter><parameter=wait>{number}</parameter></function>"

    assert arguments_of(reply_to(calling("run", arguments))) == f'{{"command":"ls","timeout":5,"wait":{number}}}'
    assert arguments_of(reply_to(saying(written))) == f'{{"command":"ls","wait":{number}}}'


def test_each_of_two_calls_may_begin_with_a_placeholder_and_be_repeated_at_the_end():
    other = '{"command": "pwd"}'
    placeholders = [fragment(0, "a", "run", "{}"), fragment(1, "b", "run", "{}")]
    whole = [fragment(0, "a", "run", LS), fragment(1, "b", "run", other)]
    for frames in (placeholders + whole, whole + whole):
        reply = reply_to([*frames, chunk("tool_calls"), DONE])
        assert reply.called == [("run", {"command": "ls"}), ("run", {"command": "pwd"})]


def test_types_are_found_through_references_and_branches():
    step = {"anyOf": [{"type": "null"}, {"type": "object", "properties": {"line": {"type": "integer"}}}]}
    schema = {"type": "object", "properties": {"steps": {"type": "array", "items": {"$ref": "#/$defs/step"}}}}
    body = question("responses", tools={"edit": schema | {"$defs": {"step": step}}})
    reply = reply_to(calling("edit", json.dumps({"steps": '[{"line": "7"}, null]'})), body=body)
    assert reply.called == [("edit", {"steps": [{"line": 7}, None]})]


def test_a_call_that_the_limit_cut_is_not_mended():
    reply = reply_to(calling("run", LS, LS, finish="length"))
    assert (reply.called, reply.stop) == ([], "length")


@pytest.mark.parametrize("case", ["escapes with two readings", "lacking its brace", "two different objects"])
def test_a_client_that_needs_an_object_gets_broken_arguments_in_a_form_that_it_cannot_run(case):
    body = question("messages", stream=False)
    reply = reply_to(calling("run", LEFT_ALONE[case]), client="messages", body=body)
    assert (reply.called, reply.stop) == ([("run", {"INVALID_JSON": LEFT_ALONE[case]})], "calls")


@pytest.mark.parametrize(
    "arguments",
    [
        {"command": ["apply_patch", PATCH]},
        {"command": ["bash", "-lc", f"apply_patch <<'EOF'\n{PATCH}EOF"]},
        {"input": PATCH.replace(" Patch\n", " Patch ***\n")},
        {"input": f"```diff\n{PATCH}```"},
        {"patch": PATCH},
    ],
)
def test_apply_patch_gets_the_bare_patch(arguments):
    body = spelling.request("responses", tools=[{"type": "custom", "name": "apply_patch"}], stream=True)
    written = json.dumps({"name": "apply_patch", "arguments": arguments})
    assert arguments_of(reply_to(calling("apply_patch", json.dumps(arguments)), body=body)) == PATCH
    assert arguments_of(reply_to(saying(f"<tool_call>{written}</tool_call>"), body=body)) == PATCH


@pytest.mark.parametrize(
    "name",
    [
        "functions.run",
        "functions.run:0",
        "run<|channel|>commentary",
        "to=functions.run<|channel|>commentary json",
        "<tool_call>run",
        "default_api:run",
        "run()",
        "runrun",
    ],
)
def test_a_name_with_a_servers_debris_becomes_the_declared_one(name):
    assert reply_to(calling(name, LS)).called == [("run", {"command": "ls"})]


@pytest.mark.parametrize("name", ["runs", "run_command", "other.run", "run ls", "lsls()x"])
def test_any_other_unknown_name_is_left_for_the_client_to_reject(name):
    assert reply_to(calling(name, LS)).called == [(name, {"command": "ls"})]


def test_a_name_that_could_be_either_of_two_tools_is_not_mended():
    body = question("responses", tools={"run": RUN, "run:1": RUN})
    assert reply_to(calling("functions.run:1", LS), body=body).called == [("functions.run:1", {"command": "ls"})]


def test_a_patch_that_is_right_is_not_reported_as_mended():
    body = spelling.request("responses", tools=[{"type": "custom", "name": "apply_patch"}], stream=True)
    reply = reply_to(calling("apply_patch", json.dumps({"input": PATCH})), body=body)
    assert (arguments_of(reply), reply.result.report.mends) == (PATCH, [])
