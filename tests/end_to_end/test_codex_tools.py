"""The real Codex's own kinds of tool. It exits 0 after most wrong replies, so its next request is the proof."""

import json

import pytest

from tests.support import requests, wire
from tests.support.model import calling
from tests.support.script import Text

TASK = "Read the tide gauge."
REPORT = "The gauge reads 7.1 metres."
PATCH = """*** Begin Patch
*** Update File: tides.txt
@@
-high tide: unknown
+high tide: "06:12" ≈ dawn
*** End Patch
"""

on_every_upstream = pytest.mark.parametrize("protocol", wire.PROTOCOLS)


class Family:
    """Answers a parent from a list and its child with the report, since their requests race each other."""

    def __init__(self, *answers):
        self.answers, self.parent, self.child = list(answers), [], []

    def __call__(self, request):
        if "Delegate this." not in requests.text(request.json):
            self.child.append(request.json)
            return Text(REPORT)
        self.parent.append(request.json)
        answer = self.answers.pop(0) if self.answers else Text("Done.")
        return answer(request) if callable(answer) else answer


def wait_for_the_child(request):
    child = json.loads(requests.last_result(request.json))["agent_id"]
    return calling("wait_agent", {"targets": [child], "timeout_ms": 30_000})(request)


@on_every_upstream
def test_tool_search_under_an_alias_leads_to_a_child_and_its_answer(codex, bridge_to, upstream, protocol):
    family = Family(
        calling("search_tools", {"query": "spawn agent"}), calling("spawn_agent", {"message": TASK}), wait_for_the_child
    )
    upstream.always(family)
    bridge = bridge_to(protocol, table='tool_aliases = { tool_search = "search_tools" }')

    codex.run(bridge, "Delegate this.", model="gpt-5.5")

    first, loaded, _, last = family.parent
    assert "search_tools" in requests.tools(first)
    assert not any(name.endswith("spawn_agent") for name in requests.tools(first))
    assert any(name.endswith("spawn_agent") for name in requests.tools(loaded))
    assert not any("tool_search" in requests.tools(body) for body in family.parent)
    assert requests.calls(last)[0].name == "search_tools"
    assert TASK in requests.text(family.child[0], "user")
    assert REPORT in requests.last_result(last)
    [output] = [item for item in codex.history() if item["type"] == "tool_search_output"]
    assert "multi_agent_v1" in [tool["name"] for tool in output["tools"]]
    assert "tool_search_call" in [item["type"] for item in codex.history()]


@on_every_upstream
def test_a_model_that_codex_does_not_know_calls_namespaced_tools(codex, bridge_to, upstream, protocol):
    family = Family(calling("spawn_agent", {"message": TASK}), wait_for_the_child)
    upstream.always(family)

    codex.run(bridge_to(protocol), "Delegate this.", model="unheard-of")

    assert REPORT in requests.last_result(family.parent[-1])


@on_every_upstream
def test_apply_patch_edits_a_file(codex, bridge_to, upstream, protocol):
    tides = codex.project / "tides.txt"
    tides.write_text("high tide: unknown\n")
    upstream.enqueue(calling("apply_patch", PATCH), Text("Done."))

    codex.run(bridge_to(protocol), "Note the tide.", "--sandbox", "workspace-write", model="gpt-5.5")

    assert tides.read_text(encoding="utf-8") == 'high tide: "06:12" ≈ dawn\n'
    assert "tides.txt" in requests.last_result(upstream.requests[1].json)


@on_every_upstream
def test_the_default_model_runs_exec(codex, bridge_to, upstream, protocol):
    upstream.enqueue(calling("exec", 'text("answer " + 6 * 7)'), Text("Done."))

    codex.run(bridge_to(protocol), "Multiply.")

    assert "answer 42" in requests.last_result(upstream.requests[1].json)


@on_every_upstream
def test_the_default_models_child_receives_its_task_and_reports_back(codex, bridge_to, upstream, protocol):
    spawn = calling("spawn_agent", {"task_name": "gauge", "message": TASK, "fork_turns": "none"})
    family = Family(spawn, calling("wait_agent", {"timeout_ms": 10_000}))
    upstream.always(family)

    codex.run(bridge_to(protocol), "Delegate this.")

    assert TASK in requests.text(family.child[0])
    assert REPORT in requests.text(family.parent[-1])
