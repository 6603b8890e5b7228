"""Four times the input costs the rules about four times the work. The work is counted, and not timed."""

import json

import pytest

from tests import offline
from tests.exchange.spelling import request, user
from tests.protocols.test_growth import lines_run
from tests.support.script import Reasoning, Search, Text
from toolbridge.model.limits import MAX_ALLOWED_TOOLS, MAX_STOP_LENGTH, MAX_STOPS
from toolbridge.model.tools import Tool, ToolName
from toolbridge.rules.mending.arguments import mend_arguments
from toolbridge.rules.search.domains import narrowed


def map_of_choices(size):
    names = [f"name{n}" for n in range(size)]
    tool = Tool(ToolName("set"), schema={"additionalProperties": {"enum": names}})
    mend_arguments(json.dumps(dict.fromkeys(names, 1)), tool)


def two_domain_lists(size):
    narrowed([f"a{n}.example" for n in range(size)], [], [f"b{n}.example" for n in range(size)])


def tools_that_join(size):
    tools = [[{"type": "function", "name": f"tool{n}"}, {"type": "mcp"}] for n in range(size)]
    joining = [{"type": "additional_tools", "tools": each} for each in tools]
    assert offline.run("responses", request("responses", joining, user("Go.")), "chat", Text("Done.")).error is None


def searches_under_a_format(size):
    body = request("chat", search={}, response_format={"type": "json_object"})
    script = [step for _ in range(size) for step in (Reasoning("Hm."), Search("tides"))]
    assert offline.run("chat", body, "messages", [*script, Text("{}")]).error is None


def named_namespaces(size):
    references = [{"type": "namespace", "name": f"space{n}"} for n in range(size)]
    tools = [each | {"tools": [{"type": "function", "name": "read"}]} for each in references]
    change = {"remove": references, "add": [{"reference": each} for each in references]}
    history = [user("Hi."), {"type": "configuration_update", "tools": change}, user("Go.")]
    body = request("responses", history, tools=tools, tool_choice={"type": "allowed_tools", "tools": references})
    assert len(offline.run("responses", body, "chat", Text("Done.")).sent[0].json["tools"]) == size


@pytest.mark.parametrize(
    "work", [map_of_choices, two_domain_lists, tools_that_join, searches_under_a_format, named_namespaces]
)
def test_work_grows_no_faster_than_the_input(work):
    work(1)  # for the imports and the caches

    assert lines_run(work, 400) < 4.5 * lines_run(work, 100)


@pytest.mark.parametrize("stops", [[f"END{n}" for n in range(MAX_STOPS + 1)], ["E" * (MAX_STOP_LENGTH + 1)]])
def test_stop_sequences_past_the_limits_are_refused_unless_a_peer_looks_for_them(stops):
    body = request("messages", stop_sequences=stops)

    assert offline.run("messages", body, "chat").error == "malformed_request"
    assert offline.run("messages", body, "messages", Text("Done.")).sent[0].json["stop_sequences"] == stops


def test_a_list_of_allowed_tools_past_the_limit_is_refused():
    tools = [{"type": "function", "name": f"tool{n}"} for n in range(MAX_ALLOWED_TOOLS + 1)]
    body = request("responses", tools=tools, tool_choice={"type": "allowed_tools", "tools": tools})

    assert "List fewer" in offline.run("responses", body, "chat").json["error"]["message"]
