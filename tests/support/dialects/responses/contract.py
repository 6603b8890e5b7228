"""What a vendor of OpenAI Responses answers with a 400, as assertions."""

import re

from tests.support import requests
from tests.support.dialects.checks import NAME_CHARACTER, assert_unique

NAMES = {"responses": NAME_CHARACTER + "{1,128}", "chatgpt": NAME_CHARACTER + "{1,64}"}
CALL_IDS = {"responses": ".{1,64}"}
OUTPUTS = {
    "function_call": "function_call_output",
    "custom_tool_call": "custom_tool_call_output",
    "tool_search_call": "tool_search_output",
}


def check(body, headers, vendor):
    """Returns the tool names and the call ids in the request, which `contracts.check` holds to the patterns."""
    assert body["input"], "no input"
    items = [] if isinstance(body["input"], str) else body["input"]
    calls, waiting = [], {}
    for item, following in zip(items, [*items[1:], {"role": "user"}], strict=False):
        kind = item.get("type")
        if kind in OUTPUTS:
            calls.append(item)
            waiting[item["call_id"]] = OUTPUTS[kind]
        elif kind in OUTPUTS.values():
            assert (item["call_id"], kind) in [(c["call_id"], OUTPUTS[c["type"]]) for c in calls], f"no call for {item}"
            waiting.pop(item["call_id"], None)
        elif kind == "reasoning":
            assert item["encrypted_content"]
            assert isinstance(item["summary"], list)
            assert following.get("role", "assistant") == "assistant", "reasoning without its following item"
    assert not waiting, f"calls {list(waiting)} have no outputs"

    for tools in (body.get("tools") or [], *(item["tools"] for item in items if "tools" in item)):
        assert_unique([tool["name"] for tool in tools if "name" in tool], "tool or namespace")
    declared = requests.tools(body)
    top = requests.tools({"tools": body.get("tools")}).values()
    searchable = any(tool["type"] == "tool_search" for tool in declared.values())
    assert searchable or not any(tool.get("defer_loading") for tool in top), "a deferred tool without `tool_search`"
    if isinstance(choice := body.get("tool_choice"), dict) and "name" in choice:
        assert ".".join(filter(None, [choice.get("namespace"), choice["name"]])) in declared
    check_vendor(body, headers, vendor)
    named = [each["name"] for each in (*declared.values(), *calls) if "name" in each]
    return named, [call["call_id"] for call in calls if call.get("execution") != "server"]


def check_vendor(body, headers, vendor):
    """The rules of single vendors and models, from their guides and the errors that their users report."""
    tools = body.get("tools") or []
    if vendor in ("openai", "chatgpt", "azure") and re.match(r"gpt-(4|5$|5-|5\.[0-5])", body["model"]):
        assert "x-openai-internal-codex-responses-lite" not in headers
        if not re.match(r"gpt-5\.[45]", body["model"]):
            assert body.get("reasoning", {}).get("context") != "all_turns"
            assert all(tool["type"] != "tool_search" for tool in tools)
    if vendor == "xai":
        assert "metadata" not in body
        for tool in tools:
            assert tool["type"] not in ("namespace", "custom", "tool_search")
            assert tool.keys().isdisjoint({"external_web_access", "search_context_size"})
            filters = tool.get("filters", {})
            assert filters.keys() <= {"allowed_domains", "excluded_domains"}
            assert all(len(domains) <= 5 for domains in filters.values())
