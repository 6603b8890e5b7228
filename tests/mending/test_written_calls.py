"""Calls that arrive as text."""

import html
import json

import pytest

from tests import offline
from tests.exchange import spelling
from tests.exchange.driver import every_translation
from tests.mending.asking import question, reply_to, saying
from tests.mending.samples import ARGUMENTS, BAR, BARE, CALLS, HERMES, MARKED, WRITTEN
from tests.offline import settings
from tests.protocols.frames.chat import DONE, chunk, fragment
from tests.support.script import Call, Reasoning, Text

PROSE = "A sentence that goes on. " * 20


@pytest.mark.parametrize("family", WRITTEN)
def test_each_familys_calls_become_calls_with_the_schemas_types(family):
    reply = reply_to(saying("\n", WRITTEN[family], "\n"))
    assert (reply.called, reply.text, reply.stop) == (CALLS, "", "calls")
    assert len(set(reply.ids)) == 2


@every_translation
@pytest.mark.parametrize("stream", [True, False])
def test_the_prose_before_a_call_stays_text_on_any_protocols(client, upstream, stream):
    body = question(client, stream=stream)
    reply = reply_to([Text(f"I will use `run`.\n{HERMES}")], client=client, to=upstream, body=body)
    assert (reply.text, reply.called, reply.stop) == ("I will use `run`.\n", CALLS[:1], "calls")


def test_a_mend_is_a_notice_and_is_in_the_report_with_the_call_before_and_after():
    report = reply_to(saying(HERMES)).result.report
    [mend] = report.saved(lambda text: text.replace("42", "[redacted]"))["mends"]
    assert "mend.call" in report.notices
    assert (mend["kind"], mend["tool"]) == ("call", "run")
    assert mend["before"].startswith("<tool_call>")
    assert json.loads(mend["after"])["command"] == "[redacted]"


STAYS_TEXT = {
    "in a fence": f"```xml\n{HERMES}\n```",
    "in a fence that is never closed": f"Like this:\n\n~~~\n\n{HERMES}",
    "in a longer fence": f"````\n```\n{HERMES}",
    "in a fence in a list": f"1. ```\n\n{HERMES}",
    "in a fence, after a line of code that looks like one": f"```\na\n    ```\n> ```\n- ```\n{HERMES}",
    "in a fence in a quotation in a list": f"- > ~~~\n{HERMES}",
    "in a fence whose lines end in carriage returns": f"So:\r~~~\r{HERMES}",
    "in a span after an escaped backtick": f"A \\` and `{HERMES}",
    "in a quotation": f"The page says:\n> {PROSE}{HERMES}",
    "indented as code": "For example:\n\n    <tool_call>\n    <function=ls></function>\n    </tool_call>",
    "straight after one that cannot be read": HERMES.replace('"42"', '"cd" "a"') + f"\n{HERMES}",
    "in Python, with an escape that JSON reads otherwise": r'[run(command="a\/b")]',
    "in a span": f"Write `{HERMES}",
    "before prose": f"{HERMES}\nThat is how a call looks.",
    "of an undeclared tool": HERMES.replace("run", "rm"),
    "beside one of an undeclared tool": HERMES.replace("run", "rm") + HERMES,
    "with arguments that stop short": HERMES.partition("]")[0],
    "with no end to its parameters": "<function=run><parameter=command>rm a</parameter>",
    "with a missing closing tag": "<function=run><parameter=command>rm <parameter=label>a</parameter></function>",
    "with an argument given twice": "<function=run>" + "<parameter=command>a</parameter>" * 2 + "</function>",
    "inside another's unclosed argument": f"<function=run><parameter=command>echo {HERMES}",
    "in reasoning that follows prose": f"Well. <think>Perhaps {HERMES}",
    "in reasoning that is never closed": f"<think>Perhaps {HERMES}",
    "without markup, after prose": f"For example:\n{BARE['a list in JSON']}",
    "without markup, and not fitting": '{"name": "run", "parameters": {"type": "object"}}',
}


@pytest.mark.parametrize("case", STAYS_TEXT)
def test_what_is_not_surely_a_call_stays_text_byte_for_byte(case):
    reply = reply_to(saying(STAYS_TEXT[case]))
    assert (reply.text, reply.called) == (STAYS_TEXT[case], [])


@pytest.mark.parametrize(
    "prose",
    [
        "```\ncode\n```\n",
        "A stray ` mark.\n\n",
        "The <tool_call> tag. ",
        f"{HERMES} No, wait. ",
        "a[0] < b",
        "1. So:\r\n   ```\r\n   a\r\n   ```\r\n",
        "> ```\n> a\n> ```\n",
        "In `C:\\` then. ",
        "A \\` mark. ",
    ],
)
def test_a_call_after_closed_code_or_a_false_start_is_a_call(prose):
    reply = reply_to(saying(prose + HERMES))
    assert (reply.text, reply.called) == (prose, CALLS[:1])


@pytest.mark.parametrize(
    ("family", "token"), [("DeepSeek V3.2", f"<{BAR}end▁of▁sentence{BAR}>"), ("Llama 4", "<|eom|>")]
)
def test_the_token_that_ends_the_turn_may_follow_the_calls(family, token):
    assert reply_to(saying(MARKED[family], token)).called == CALLS


def test_a_raw_value_keeps_its_white_space_and_any_closing_tag_inside_it():
    value = "  a </parameter> b\n"
    reply = reply_to(saying(f"<function=run>\n<parameter=command>\n{value}\n</parameter>\n</function>"))
    assert reply.called == [("run", {"command": value})]


def test_a_reply_that_the_limit_cut_runs_nothing():
    reply = reply_to(saying(HERMES, finish="length"))
    assert (reply.text, reply.called, reply.stop) == (HERMES, [], "length")


def test_a_call_is_never_taken_from_reasoning():
    for thought in (Reasoning(HERMES), Text(f"<think>{HERMES}</think>")):
        reply = reply_to([thought, Text("No.")])
        assert (reply.reasoning, reply.text, reply.called) == (HERMES, "No.", [])


@pytest.mark.parametrize("order", [1, -1])
def test_beside_a_real_call_it_stays_text(order):
    frames = [chunk(content=HERMES), fragment(0, "a", "ls", "{}")][::order]
    reply = reply_to([*frames, chunk("tool_calls"), DONE])
    assert (reply.text, reply.called) == (HERMES, [("ls", {})])


def test_under_an_output_format_it_is_the_answer():
    answer = f'{{"name": "run", "arguments": {ARGUMENTS}}}'
    reply = reply_to(saying(answer), body=question("responses", text={"format": {"type": "json_object"}}))
    assert (reply.text, reply.called) == (answer, [])


def test_tool_choice_decides_whether_it_may_be_a_call():
    forbidden = reply_to(saying(HERMES), body=question("responses", tool_choice="none"))
    required = reply_to(saying(HERMES), body=question("responses", tool_choice="required"))
    assert (forbidden.text, forbidden.called) == (HERMES, [])
    assert required.called == CALLS[:1]


QUOTED = {
    "as it is": f"Explain this: {HERMES} Thanks.",
    "in a fence": f"```\n{HERMES}\n```",
    "in another format": MARKED["GLM"],
    "with numbered lines": "".join(f"{number}\t{line}\n" for number, line in enumerate(HERMES.splitlines(), 1)),
    "in a JSON string": json.dumps({"output": HERMES}),
    "in a JSON file in a JSON string": json.dumps({"output": json.dumps([HERMES])}),
    "in HTML": html.escape(MARKED["GLM"]),
    "as grep shows it": "".join(f"notes.md:{number}:{line}\n" for number, line in enumerate(HERMES.splitlines())),
    "in an opened page": "".join(f"L{number}: {line}\n" for number, line in enumerate(HERMES.splitlines())),
}


@pytest.mark.parametrize("case", QUOTED)
def test_a_call_that_the_user_or_a_tool_has_quoted_stays_text(case):
    call = Call("ls")
    result = [
        spelling.user("Go."),
        *spelling.calls("responses", call),
        *spelling.results("responses", (call, QUOTED[case])),
    ]
    for history in ([spelling.user(QUOTED[case])], result):
        reply = reply_to(saying(HERMES), body=question("responses", history))
        assert (reply.text, reply.called) == (HERMES, [])


DOCUMENT = {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": HERMES}}
FETCHED = {"type": "web_fetch_result", "url": "https://a.example", "content": DOCUMENT}
FETCH_RESULT = {"type": "web_fetch_tool_result", "tool_use_id": "srvtoolu_1", "content": FETCHED}


@pytest.mark.parametrize("upstream", ["chat", "messages", "responses"])
@pytest.mark.parametrize(
    ("client", "entry"),
    [
        ("messages", spelling.user([DOCUMENT])),
        ("messages", spelling.assistant([FETCH_RESULT])),
        ("responses", {"type": "mcp_call", "id": "mcp_1", "name": "read", "arguments": "{}", "output": HERMES}),
    ],
    ids=["a document", "a fetched page", "a hosted tool's output"],
)
def test_a_call_that_a_document_or_a_hosted_tool_has_quoted_stays_text(client, entry, upstream):
    body = question(client, spelling.user("Go."), entry, spelling.user("What does it say?"))
    reply = reply_to(Text(HERMES), client=client, to=settings(upstream, "mend = true"), body=body, contract=False)
    assert (reply.text, reply.called) == (HERMES, [])


def test_a_call_that_only_the_model_has_written_before_is_no_quotation():
    body = question("responses", spelling.user("Go."), spelling.assistant(f"{HERMES} Done."), spelling.user("Again."))
    assert reply_to(saying(HERMES), body=body).called == CALLS[:1]


def test_a_quotation_of_another_call_does_not_stop_this_one():
    body = question("responses", spelling.user(HERMES.replace("42", "43")))
    assert reply_to(saying(HERMES), body=body).called == CALLS[:1]


@pytest.mark.parametrize(
    "prose", ["Is a < b[0]? Yes.", "[1] says so.", "Use `<tool_call>` tags.", f"The <tool_call> tag. {PROSE}"]
)
def test_prose_reaches_the_client_before_the_reply_ends(prose):
    events = reply_to([chunk(content=prose)]).result.events
    assert "".join(event.get("delta", "") for event in events) == prose


@pytest.mark.parametrize(
    ("client", "profile", "table", "is_mended"),
    [
        ("messages", "chat", "", True),
        ("messages", "chat", "mend = false", False),
        ("chat", "chat", "", False),
        ("chat", "chat", "mend = true", True),
        ("responses", "responses", "mend = true", True),
        ("messages", "messages", "mend = true", True),
        ("messages", "openai", "", False),
        ("responses", "anthropic", "", False),
    ],
)
def test_mending_is_on_across_protocols_unless_the_profile_says_otherwise(client, profile, table, is_mended):
    reply = reply_to([Text(HERMES)], client=client, to=offline.settings(profile, table))
    assert (reply.text, reply.called) == (("", CALLS[:1]) if is_mended else (HERMES, []))
