"""What Gemini 3 answers with a 400, as assertions."""

import json

from tests.support.dialects.checks import assert_unique

NAMES = {"genai": "[A-Za-z_][A-Za-z0-9_.:-]{0,127}"}
CALL_IDS = {"genai": ".+"}


def check(body, headers, vendor):
    """Returns the tool names and the call ids in the request, which `contracts.check` holds to the patterns."""
    body = body.get("generateContentRequest", body)
    assert '"thoughtSignature": "tb1' not in json.dumps(body), "one of the bridge's signatures reached the upstream"
    calls = _check_contents(body["contents"])
    assert all(list(part) == ["text"] for part in body.get("systemInstruction", {}).get("parts", [])), "text only"

    functions = [each for tool in body.get("tools", []) for each in tool.get("functionDeclarations", [])]
    declared = [function["name"] for function in functions]
    assert_unique(declared, "tool name")
    assert all(each.get("parametersJsonSchema", {"type": "object"})["type"] == "object" for each in functions)
    choice = body.get("toolConfig", {}).get("functionCallingConfig")
    assert declared or not choice, "a `functionCallingConfig` without functions"
    assert set((choice or {}).get("allowedFunctionNames", [])) <= set(declared)

    settings = body.get("generationConfig", {})
    assert len(settings.get("stopSequences", [])) <= 5
    assert not {"thinkingLevel", "thinkingBudget"} <= settings.get("thinkingConfig", {}).keys()
    assert not body.keys() & {"stream", "temperature", "maxOutputTokens", "thinkingConfig"}, "an unknown field"
    return declared + [call["name"] for call in calls], [call["id"] for call in calls if "id" in call]


def _check_contents(contents):
    assert contents, "no contents"
    calls, waiting = [], []
    for content in contents:
        parts = content["parts"]
        assert content.get("role", "user") in ("user", "model")
        assert parts, "an empty content"
        assert {"text": ""} not in parts, "an empty text"
        results = [part["functionResponse"] for part in parts if "functionResponse" in part]
        assert [each["name"] for each in results] == [each["name"] for each in waiting], "results must match calls"
        assert all(result.get("id") in (None, call.get("id")) for result, call in zip(results, waiting, strict=True))
        assert all(isinstance(result["response"], dict) for result in results)
        made = [part for part in parts if "functionCall" in part]
        assert not made or made[0].get("thoughtSignature"), "a function call is missing a thought_signature"
        waiting = [part["functionCall"] for part in made]
        assert all(isinstance(call.get("args", {}), dict) for call in waiting)
        calls += waiting
    assert not waiting, f"calls {waiting} have no results"
    return calls
