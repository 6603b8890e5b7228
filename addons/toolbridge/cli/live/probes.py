"""The probes. Each asks for one thing that agents rely on, and raises a Setback unless the reply holds it.

A status of 200 proves little: servers drop tools, images and schemas that they do not know, and answer anyway. So each
right answer is something that the model could not have said without the thing that is probed.
"""

from collections.abc import Callable
from dataclasses import dataclass

from toolbridge.cli.live.conversation import Conversation, Reply
from toolbridge.cli.live.verdicts import Setback, Verdict
from toolbridge.model.errors import WRONG_SHAPE
from toolbridge.model.json import Json, loads

_WEATHER = "get_weather"
_LONG_NAME = "mcp__national_meteorological_observation_network__look_up_the_current_weather_conditions_in_a_city"
_DEGREES = {"Paris": "13", "Tokyo": "29"}

_PATCH_TOOL = {
    "type": "custom",
    "name": "apply_patch",
    "description": "Edits files. Its input is a patch, such as:\n"
    "*** Begin Patch\n*** Add File: notes.txt\n+the first line\n*** End Patch",
}

# A PNG of 128 by 64 pixels, whose left half is green and whose right half is yellow.
_IMAGE = (
    "data:image/png;base64,"
    "iVBORw0KGgoAAAANSUhEUgAAAIAAAABACAIAAABdtOgoAAAAi0lEQVR42u3RAQkAMAzAsPpXcXWzsesYBOIg9Tpt57YECBAgQIAAAQIECBAgQI"
    "AAAQIECBAgQIAAAQIECBAgQIAAAQIECBAgQIAAAQIECBAgQIAAAQIECBAgQIAAAQIECBAgQIAAAQIECBAgQIAAAQIECBAgQIAAAQIECBAgQIAA"
    "AQIECBAgQICA6QOSI1JZqxsTpwAAAABJRU5ErkJggg=="
)

_CAPITAL_SCHEMA = {
    "type": "object",
    "properties": {"seat_of_government": {"type": "string"}},
    "required": ["seat_of_government"],
    "additionalProperties": False,
}


def streamed_turn(talk: Conversation) -> None:
    reply = talk.begin("What is the capital of France?")
    if "paris" not in reply.text.lower():
        raise reply.wrong("it did not name the capital of France")
    if "json" in reply.report["calls"][-1]["reply_headers"].get("content-type", ""):
        talk.helps.append("the server sent its answer whole, and the bridge made a stream of it")


def call_and_result(talk: Conversation) -> None:
    _finish_weather(talk, _ask_weather(talk, ["Paris"]), ["Paris"])


def parallel_calls(talk: Conversation) -> None:
    cities = ["Paris", "Tokyo"]
    _finish_weather(talk, _ask_weather(talk, cities, parallel_tool_calls=True), cities)


def replayed_reasoning(talk: Conversation) -> None:
    reply = _ask_weather(talk, ["Paris"], reasoning={"effort": "medium", "summary": "auto"})
    if not reply.items("reasoning"):
        raise Setback(Verdict.SKIPPED, "the model gave no reasoning, so there is none to send back")
    _finish_weather(talk, reply, ["Paris"])


def long_tool_name(talk: Conversation) -> None:
    _calls_for(_ask_weather(talk, ["Paris"], _LONG_NAME), ["Paris"], _LONG_NAME)


def patch(talk: Conversation) -> None:
    reply = talk.begin("Use apply_patch to create the file hello.txt with the one line: hello", tools=[_PATCH_TOOL])
    calls = [call for call in reply.items("custom_tool_call") if call.get("name") == "apply_patch"]
    if not calls:
        raise reply.wrong("it did not call apply_patch")
    written = str(calls[0].get("input"))
    if written.strip().splitlines() != ["*** Begin Patch", "*** Add File: hello.txt", "+hello", "*** End Patch"]:
        raise reply.wrong("its patch would not make the file", written)


def image(talk: Conversation) -> None:
    reply = talk.begin("Name the two colours in this image.", {"type": "input_image", "image_url": _IMAGE})
    if "left out" in reply.report["media"]:
        return  # the model cannot know, and the conversation has gone on all the same
    if not all(colour in reply.text.lower() for colour in ("green", "yellow")):
        raise reply.wrong("it did not see green and yellow")


def output_schema(talk: Conversation) -> None:
    shape = {"type": "json_schema", "name": "capital", "strict": True, "schema": _CAPITAL_SCHEMA}
    reply = talk.begin("What is the capital of France?", text={"format": shape})
    answer = _json_object(reply.text)
    if list(answer) != ["seat_of_government"] or not isinstance(answer["seat_of_government"], str):
        raise reply.wrong("its answer is outside the schema")


def search(talk: Conversation) -> None:
    question = "Search the web once for the newest version of mitmproxy, and name your source."
    reply = talk.begin(question, tools=[{"type": "web_search"}], include=["web_search_call.action.sources"])
    searches = reply.items("web_search_call")
    has_sources = any((each.get("action") or {}).get("sources") for each in searches)
    has_citations = any(part.get("annotations") for part in reply.content)
    if has_sources or has_citations:
        return
    for tried in reply.report["searched"]:
        if tried["error"]:
            raise Setback(Verdict.FAILED, f"the search on {tried['target']} failed: {tried['error']}")
    if searches:
        raise Setback(Verdict.FAILED, "the search gave no source")
    raise reply.wrong("it answered without searching")


@dataclass(frozen=True, slots=True)
class Probe:
    name: str
    run: Callable[[Conversation], None]
    needs_calls: bool = False  # it can tell nothing new of a model whose plain calls do not work
    if_ignored: str | None = None  # advice beside a wrong answer, since a server that ignores the thing looks the same


STREAMED_TURN = Probe("streamed turn", streamed_turn)
CALL_AND_RESULT = Probe(
    "call and result",
    call_and_result,
    if_ignored="A server may drop tools that the model's chat template has no place for.",
)
SEARCH = Probe("search", search, if_ignored="If the server ignores its search tool, name an engine in `search`.")
PROBES = [
    STREAMED_TURN,
    CALL_AND_RESULT,
    Probe("parallel calls", parallel_calls, needs_calls=True),
    Probe("replayed reasoning", replayed_reasoning, needs_calls=True),
    Probe("long tool name", long_tool_name, needs_calls=True),
    Probe("patch", patch, needs_calls=True),
    Probe("image", image, if_ignored="If the server drops images, set images = false."),
    Probe("output schema", output_schema, if_ignored="If the server ignores schemas, set json_schema = false."),
    SEARCH,
]


def _ask_weather(talk: Conversation, cities: list[str], tool_name: str = _WEATHER, **fields: object) -> Reply:
    parameters = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
    tool = {"type": "function", "name": tool_name, "description": "Gives a city's weather.", "parameters": parameters}
    how = "Use your tool." if len(cities) == 1 else "Call your tool for each city, all at once."
    question = f"What is the temperature in {' and in '.join(cities)} now, in Celsius and in digits? {how}"
    return talk.begin(question, tools=[tool | {"strict": False}], **fields)


def _calls_for(reply: Reply, cities: list[str], tool_name: str = _WEATHER) -> list[tuple[Json, str]]:
    """Each of the reply's calls, with the city that it asks about. Every city must have one."""
    calls = reply.items("function_call")
    if not calls:
        raise reply.wrong("it made no call")
    asked = [(call, _city_in(reply, call, tool_name)) for call in calls]
    for city in cities:
        if city not in [named for _, named in asked]:
            raise reply.wrong(f"it made no call for {city} in the same turn")
    return asked


def _city_in(reply: Reply, call: Json, tool_name: str) -> str:
    if call.get("name") != tool_name:
        raise reply.wrong("it called a tool that it does not have", str(call.get("name")))
    arguments = str(call.get("arguments"))
    given = _json_object(arguments).get("city")
    for city in _DEGREES:
        if isinstance(given, str) and city.lower() in given.lower():
            return city
    raise reply.wrong("its call does not give the city as `city`", arguments)


def _finish_weather(talk: Conversation, reply: Reply, cities: list[str]) -> None:
    """Answer the reply's calls, and see that the model has read each result."""
    results = [(call, f"{_DEGREES[city]} degrees Celsius") for call, city in _calls_for(reply, cities)]
    answer = talk.give_results(results)
    for city in cities:
        if _DEGREES[city] not in answer.text:
            raise answer.wrong(f"its answer lacks the result of its call for {city}")


def _json_object(text: str) -> Json:
    """The JSON object that a text is, or an empty one."""
    try:
        value = loads(text.encode())
    except WRONG_SHAPE:
        return {}
    return value if isinstance(value, dict) else {}
