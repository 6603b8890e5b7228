"""What a vendor of Chat Completions answers with a 400, as assertions."""

from tests.support.dialects import schemas
from tests.support.dialects.checks import NAME_CHARACTER, assert_unique

NAMES = {
    "chat": NAME_CHARACTER + "{1,64}",
    "gemini-chat": "[A-Za-z_][A-Za-z0-9_.:-]{0,63}",
    "kimi": "[A-Za-z]" + NAME_CHARACTER + "{0,63}",
}
CALL_IDS = {
    "chat": ".{1,40}",
    "deepseek": ".+",
    "gemini-chat": ".+",
    "kimi": r"functions\..+:\d+",
    "mistral": "[A-Za-z0-9]{9}",
}


def check(body, headers, vendor):
    """Returns the tool names and the call ids in the request, which `contracts.check` holds to the patterns."""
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
            assert vendor != "gemini-chat" or not made or made[0]["extra_content"]["google"]["thought_signature"]
        calls, previous = calls + made, role
    assert not waiting, f"calls {waiting} have no results"

    declared = [tool[tool["type"]]["name"] for tool in body.get("tools", [])]
    assert_unique(declared, "tool name")
    assert declared or "parallel_tool_calls" not in body
    if isinstance(choice := body.get("tool_choice"), dict) and choice["type"] != "allowed_tools":
        assert choice[choice["type"]]["name"] in declared
    check_vendor(body, vendor)
    return declared + [call[call["type"]]["name"] for call in calls], [call["id"] for call in calls]


def check_vendor(body, vendor):
    """The rules of single vendors, from their API references and the errors that their users report."""
    functions = [tool["function"] for tool in body.get("tools", []) if tool["type"] == "function"]
    choice, shape = body.get("tool_choice", "auto"), body.get("response_format", {})
    formats = [shape["json_schema"]["schema"]] if shape.get("type") == "json_schema" else []
    is_forced = choice not in ("auto", "none")
    assert vendor not in ("groq", "kimi", "zai") or len(functions) <= 128, "too many tools"
    match vendor:
        case "kimi":
            for schema in [*(each["parameters"] for each in functions if "parameters" in each), *formats]:
                schemas.check_kimi(schema)
            is_off = body.get("thinking") == {"type": "disabled"}
            assert not is_off or not body["model"].startswith(("kimi-k2.7", "kimi-k3")), "it always thinks"
            assert not is_forced or is_off or (choice == "required" and body["model"].startswith("kimi-k3"))
        case "zai":
            assert choice == "auto"
            assert not formats
            assert isinstance(body.get("stop"), str) or len(body.get("stop") or []) <= 1
        case "qwen":
            assert not is_forced or body.get("enable_thinking") is False, "a forced call while thinking"
        case "lmstudio":
            assert isinstance(choice, str)
            assert shape.get("type") != "json_object"
        case "cerebras":
            assert all("reasoning_content" not in message for message in body["messages"])
        case "openrouter" if body["model"].startswith("anthropic/"):
            schemas.check_claude([each["parameters"] for each in functions if each.get("strict")], formats)
