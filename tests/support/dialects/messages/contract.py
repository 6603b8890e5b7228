"""What a vendor of Anthropic Messages answers with a 400, as assertions."""

import json
import re

from tests.support.dialects import schemas
from tests.support.dialects.checks import NAME_CHARACTER, assert_unique

NAMES = {"messages": NAME_CHARACTER + "{1,128}"}
CALL_IDS = {"messages": NAME_CHARACTER + "+"}


def check(body, headers, vendor):
    """Returns the tool names and the call ids in the request, which `contracts.check` holds to the patterns."""
    assert body["messages"], "no messages"
    blocks, waiting = [], []
    for message in body["messages"]:
        content = message["content"]
        assert content or (message["role"] == "system" and "output_config" in message), "an empty message"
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
    assert_unique(declared, "tool name")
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
    if vendor == "anthropic":
        check_claude(body)
    calls = [block for block in blocks if block["type"] == "tool_use"]
    return declared + [call["name"] for call in calls], [call["id"] for call in calls]


def check_claude(body):
    """The rules of Anthropic's own models, from its guides to structured outputs, thinking and migration."""
    config = body.get("output_config", {})
    shape = config.get("format") or body.get("output_format")
    strict = [tool["input_schema"] for tool in body.get("tools", []) if tool.get("strict") and "input_schema" in tool]
    schemas.check_claude(strict, [shape["schema"]] if shape else [])

    named = re.fullmatch(r"claude-([a-z]+)-(\d)(?:-(\d))?(?:-\d{8})?", body["model"])
    if not named:
        return
    family, version = named[1], float(f"{named[2]}.{named[3] or 0}")
    always_thinks = family == "fable" or (family != "haiku" and version >= 5.5)
    takes = {
        None: True,
        "adaptive": version >= 4.6,
        "enabled": version <= 4.6,
        "disabled": not always_thinks,
        "between_tools": (family, version) == ("sonnet", 5.5),
    }
    thinking = body.get("thinking", {}).get("type")
    assert takes[thinking], f"thinking of the type {thinking}"
    if thinking in ("disabled", "between_tools") and version >= 5 and (family, version) != ("sonnet", 5):
        assert config.get("effort") not in ("xhigh", "max"), "a top effort without thinking"
    if always_thinks and version > 5:
        assert body.get("tool_choice", {}).get("type") not in ("any", "tool"), "a forced call"
    if version >= 4.7:
        assert body.keys().isdisjoint({"temperature", "top_p", "top_k"}), "a sampling parameter"
    if version < 4.8:
        assert all(message["role"] != "system" for message in body["messages"]), "a system message"
    if version < 5 or (family != "opus" and version == 5):
        assert all("output_config" not in message for message in body["messages"]), "an effort in a message"
    assert body.get("max_tokens", 1) <= (64000 if version <= 4.5 else 128000)
