"""What each provider answers with a 400, as assertions. The limits are the vendors', and not read from the profiles."""

import json
import re

from tests.support import requests

BASE = "[A-Za-z0-9_-]"
NAMES = {
    "messages": BASE + "{1,128}",
    "responses": BASE + "{1,128}",
    "chat": BASE + "{1,64}",
    "chatgpt": BASE + "{1,64}",
    "gemini": "[A-Za-z_][A-Za-z0-9_.:-]{0,63}",
    "kimi": f"[A-Za-z]{BASE}{{0,63}}",
}
CALL_IDS = {
    "messages": BASE + "+",
    "responses": ".{1,64}",
    "chat": ".{1,40}",
    "deepseek": ".+",
    "gemini": ".+",
    "kimi": r"functions\..+:\d+",
    "mistral": "[A-Za-z0-9]{9}",
}
OUTPUTS = {
    "function_call": "function_call_output",
    "custom_tool_call": "custom_tool_call_output",
    "tool_search_call": "tool_search_output",
}


def check(body, headers, protocol, vendor):
    assert not re.search(r'"tb\d+\.|_tb1_', json.dumps(body)), "an envelope or a minted id reached the upstream"
    names, ids = {"messages": _messages, "responses": _responses, "chat": _chat}[protocol](body, headers, vendor)
    for name in names:
        assert re.fullmatch(NAMES.get(vendor, NAMES[protocol]), name), f"bad tool name {name!r}"
    for call_id in ids:
        assert re.fullmatch(CALL_IDS.get(vendor, CALL_IDS[protocol]), call_id), f"bad call id {call_id!r}"
    _unique(ids, "call id")
    assert requests.tools(body) or "tool_choice" not in body, "`tool_choice` without tools"


def _unique(values, what):
    assert len(set(values)) == len(values), f"a {what} is repeated in {values}"


def _messages(body, headers, _):
    assert body["messages"], "no messages"
    blocks, waiting = [], []
    for message in body["messages"]:
        content = message["content"]
        assert content, "an empty message"
        content = [{"type": "text", "text": content}] if isinstance(content, str) else content
        answered = [block["tool_use_id"] for block in content if block["type"] == "tool_result"]
        assert sorted(answered) == sorted(waiting), f"calls {waiting} are followed by results {answered}"
        assert all(block["type"] == "tool_result" for block in content[: len(answered)]), "results must come first"
        waiting = [block["id"] for block in content if block["type"] == "tool_use"]
        blocks += content
    assert not waiting, f"calls {waiting} have no results"

    searches = []
    for block in blocks:
        match block["type"]:
            case "text":
                assert block["text"].strip(), "a blank text block"
                assert all(cited.get("encrypted_index", True) for cited in block.get("citations") or [])
            case "thinking":
                assert block["signature"], "unsigned thinking"
            case "server_tool_use":
                assert re.fullmatch(r"srvtoolu_\w+", block["id"])
                searches.append(block["id"])
            case "web_search_tool_result":
                assert block["tool_use_id"] in searches, "a search result without its search"
                pages = block["content"] if isinstance(block["content"], list) else []
                assert all(page["encrypted_content"] for page in pages), "a search result that Anthropic did not make"

    tools = body.get("tools", [])
    declared = [tool["name"] for tool in tools]
    _unique(declared, "tool name")
    for tool in tools:
        assert tool.get("type", "custom") != "custom" or tool["input_schema"]["type"] == "object"
        lists = [tool[key] for key in ("allowed_domains", "blocked_domains") if key in tool]
        assert len(lists) < 2, "both domain lists"
        assert all(lists), "an empty domain list"
    choice, thinking = body.get("tool_choice", {}), body.get("thinking", {})
    assert "name" not in choice or choice["name"] in declared, "`tool_choice` names no declared tool"
    if thinking.get("type") == "enabled":
        assert 1024 <= thinking["budget_tokens"] < body.get("max_tokens", float("inf"))
        assert choice.get("type") not in ("any", "tool"), "a thinking budget beside a forced call"
    if "block_binding" in thinking:
        assert "thinking-binding-controls" in headers.get("anthropic-beta", ""), "`block_binding` without its beta"
    system = body.get("system", "")
    assert isinstance(system, str) or all(block["type"] == "text" for block in system), "the system prompt is text only"
    assert json.dumps(body).count('"cache_control"') <= 4
    calls = [block for block in blocks if block["type"] == "tool_use"]
    return declared + [call["name"] for call in calls], [call["id"] for call in calls]


def _responses(body, *_):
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
        _unique([tool["name"] for tool in tools if "name" in tool], "tool or namespace")
    declared = requests.tools(body)
    top = requests.tools({"tools": body.get("tools")}).values()
    searchable = any(tool["type"] == "tool_search" for tool in declared.values())
    assert searchable or not any(tool.get("defer_loading") for tool in top), "a deferred tool without `tool_search`"
    if isinstance(choice := body.get("tool_choice"), dict) and "name" in choice:
        assert ".".join(filter(None, [choice.get("namespace"), choice["name"]])) in declared
    named = [each["name"] for each in (*declared.values(), *calls) if "name" in each]
    return named, [call["call_id"] for call in calls if call.get("execution") != "server"]


def _chat(body, _, vendor):
    assert body["messages"], "no messages"
    calls, waiting, previous = [], [], None
    for message in body["messages"]:
        role, made = message["role"], message.get("tool_calls") or []
        if role == "tool":
            assert message["tool_call_id"] in waiting, f"no call is waiting for {message}"
            waiting.remove(message["tool_call_id"])
        else:
            assert not waiting, f"calls {waiting} have no results"
            assert message.get("content") or made, "an empty message"
            waiting = [call["id"] for call in made]
        assert (vendor, previous, role) != ("mistral", "tool", "user"), "a user message straight after a tool message"
        if role == "assistant":
            assert vendor != "deepseek" or "reasoning_content" in message
            assert vendor != "groq" or "reasoning_content" not in message
            assert vendor != "kimi" or not made or message["reasoning_content"]
            assert vendor != "gemini" or not made or made[0]["extra_content"]["google"]["thought_signature"]
        calls, previous = calls + made, role
    assert not waiting, f"calls {waiting} have no results"

    declared = [tool[tool["type"]]["name"] for tool in body.get("tools", [])]
    _unique(declared, "tool name")
    assert declared or "parallel_tool_calls" not in body
    if isinstance(choice := body.get("tool_choice"), dict) and choice["type"] != "allowed_tools":
        assert choice[choice["type"]]["name"] in declared
    return declared + [call[call["type"]]["name"] for call in calls], [call["id"] for call in calls]
