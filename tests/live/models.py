"""A scripted model that can do all that the live check asks for. It goes only by what its request holds."""

import json
import re

from tests.support import requests
from tests.support.model import calling, obedient
from tests.support.script import Call, Reasoning, Search, Source, Text
from tests.support.upstream import Response

PATCH = "*** Begin Patch\n*** Add File: hello.txt\n+hello\n*** End Patch"
HOMEPAGE = Source("https://mitmproxy.example/", "mitmproxy")


def has_image(request):
    return b"iVBOR" in request.body


def thinks(request):
    return (
        bool({"reasoning_effort", "reasoning", "thinking"} & request.json.keys()) or b"thinkingConfig" in request.body
    )


def able(request):
    body = request.json
    question, results = requests.text(body, "user"), requests.results(body)
    if results:
        return [Text(" and ".join(results.values()))]
    if "temperature" in question:
        [tool] = requests.tools(body)
        calls = [Call(tool, {"city": city}) for city in re.findall("Paris|Tokyo", question)]
        return [Reasoning("I should look it up."), *calls] if thinks(request) else calls
    if "apply_patch" in question:
        return [calling("apply_patch", PATCH)(request)]
    if "colours" in question:
        return [Text("Green and yellow." if has_image(request) or "yellow" in question else "I see no image.")]
    if "Search" in question and request.protocol == "chat":
        return [calling("web_search", {"query": "mitmproxy"})(request)]
    if "Search" in question:
        return [Search("mitmproxy", [HOMEPAGE]), Text("It is 12.", cites=[HOMEPAGE])]
    if b"seat_of_government" in request.body:
        in_prompt = "seat_of_government" in requests.text(body)
        return [Text(json.dumps({"seat_of_government": "Paris"})) if in_prompt else obedient(request)]
    return [Text("Paris.")]


def except_for(applies, answer):
    """The able model, which gives `answer` to the requests that `applies` picks."""

    def model(request):
        if not applies(request):
            return able(request)
        return answer(request) if callable(answer) else answer

    return model


def holds(text):
    return lambda request: text.encode() in request.body


def rejection(message, status=400):
    return Response({"error": {"message": message}}, status)
