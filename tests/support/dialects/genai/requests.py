"""What a model finds in a request to Gemini. A function finds nothing in a shape that it does not know."""

import json

from tests.support.script import Call

PROMPT = "systemInstruction"
SCHEMA = "parametersJsonSchema"


def effort(body):
    level = body.get("generationConfig", {}).get("thinkingConfig", {}).get("thinkingLevel")
    return level and level.lower()


def settings(body):
    """Those that it nests or spells otherwise, under the names that the tests give them."""
    config = body.get("generationConfig", {})
    choice = body.get("toolConfig", {}).get("functionCallingConfig")
    renamed = {"top_p": config.get("topP"), "tool_choice": choice}
    return config | {name: value for name, value in renamed.items() if value is not None}


def entries_in(message):
    return message.get("parts") or []


def tools_loaded_by(entry):
    return []


def declared_by(tool):
    if "functionDeclarations" in tool:
        return {each["name"]: each for each in tool["functionDeclarations"]}
    if "googleSearch" in tool:
        return {"web_search": tool["googleSearch"]}
    return None if "type" in tool or "name" in tool else dict(tool)


def call_in(entry):
    call = entry.get("functionCall")
    return call and Call(call["name"], call.get("args", {}), call.get("id"))


def result_in(entry):
    result = entry.get("functionResponse")
    return result and (result.get("id"), content_of(entry))


def content_of(entry):
    match entry:
        case {"functionResponse": {"response": {"output": str(output)}}}:
            return output
        case {"functionResponse": {"response": {"error": str(error)}}}:
            return f"Error: {error}"
        case {"functionResponse": {"response": response}}:
            return json.dumps(response)
    return entry.get("parts")
