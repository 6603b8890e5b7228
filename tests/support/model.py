"""Answers that a real model could give: it knows a tool only by the name and the form that the request declares."""

from tests.support import requests
from tests.support.script import Call, Text


def calling(name, arguments):
    """An answer that calls the one declared tool whose name ends in `name`. A string is a custom tool's input."""

    def answer(request):
        declared = requests.tools(request.json)
        matches = [each for each in declared if each.endswith(name)]
        if len(matches) != 1:
            return Text(f"No single tool for {name} among {list(declared)}.")
        tool = declared[matches[0]]
        namespace, _, bare = matches[0].rpartition(".")
        if tool.get("type") in ("custom", "tool_search"):
            return Call(bare, arguments, namespace=namespace or None, kind=tool["type"])
        if isinstance(arguments, str):
            [parameter] = requests.schema(tool)["properties"]
            return Call(bare, {parameter: arguments}, namespace=namespace or None)
        return Call(bare, arguments, namespace=namespace or None)

    return answer
