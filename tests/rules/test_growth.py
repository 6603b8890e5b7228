"""Four times the input costs the rules about four times the work. The work is counted, and not timed."""

import json

import pytest

from tests import offline
from tests.exchange.spelling import request, user
from tests.protocols.test_growth import lines_run
from tests.support.script import Reasoning, Search, Text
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


@pytest.mark.parametrize("work", [map_of_choices, two_domain_lists, tools_that_join, searches_under_a_format])
def test_work_grows_no_faster_than_the_input(work):
    work(1)  # for the imports and the caches

    assert lines_run(work, 400) < 4.5 * lines_run(work, 100)
