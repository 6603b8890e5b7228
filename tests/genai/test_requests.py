"""Requests in Gemini's protocol: its spellings and paths as a client's, and its settings as an upstream's."""

import json

import pytest
from google.genai import types

from tests import offline
from tests.exchange import spelling
from tests.exchange.driver import Route, send
from tests.media import samples
from tests.support import requests
from tests.support.dialects import PROTOCOLS
from tests.support.samples import capture
from tests.support.script import Call, Text
from tests.support.upstream import Response
from toolbridge.protocols import endpoint_at
from toolbridge.protocols.genai import fields, outcomes

HELLO = [{"role": "user", "parts": [{"text": "Hello."}]}]


def asking(**body):
    return {"model": "client-model", "contents": HELLO} | body


def names_of(model):
    return {field.alias for field in model.model_fields.values()}


@pytest.mark.parametrize(
    ("model", "declared"),
    [
        (types.Part, fields.PART.table),
        (types.Tool, outcomes.TOOLS.outcomes),
        (types.FunctionDeclaration, fields.FUNCTION.table),
        (types.FunctionCall, fields.CALL.table),
        (types.FunctionResponse, fields.RESULT.table),
        (types.ToolConfig, fields.TOOL_CONFIG.table),
        (types.FunctionCallingConfig, fields.CALLING.table),
        (types.ThinkingConfig, fields.THINKING.table),
        (types.Content, fields.CONTENT.table),
    ],
)
def test_the_declared_fields_are_those_of_the_sdk(model, declared):
    assert set(declared) == names_of(model)


def test_every_setting_of_the_sdk_has_an_outcome():
    only_in_the_sdk = {"httpOptions", "shouldReturnHttpResponse", "automaticFunctionCalling", "automaticContinuation"}
    settings = (names_of(types.GenerateContentConfig) | names_of(types.GenerationConfig)) - only_in_the_sdk

    assert settings == {*fields.REQUEST.table, *fields.GENERATION.table} - {"model", "contents", "generationConfig"}


@pytest.mark.parametrize("kind", outcomes.HISTORY.groups[outcomes.TypeOutcome.TEXT].split())
def test_a_part_with_no_translation_becomes_labelled_text_in_its_own_role(kind):
    said = {"role": "model", "parts": [{kind: {"code": "print(6)"}, "thoughtSignature": "c2VjcmV0"}]}

    sent = send("genai", asking(contents=[*HELLO, said, *HELLO]), "chat").sent

    assert requests.text(sent, "assistant") == f"[A part of type `{kind}`]\n{kind}:\n  code: print(6)"


@pytest.mark.parametrize("kind", outcomes.TOOLS.groups[outcomes.TypeOutcome.WITHHELD].split())
def test_a_hosted_tool_is_withheld_beside_a_function_and_refused_alone(kind):
    beside = send("genai", spelling.request("genai", tools=["read", {kind: {}}]), "chat")

    assert (list(requests.tools(beside.sent)), kind in beside.noticed) == (["read"], True)
    assert kind in send("genai", asking(tools=[{kind: {}}]), "chat").refusal("unsupported_tool")


@pytest.mark.parametrize("upstream", PROTOCOLS)
@pytest.mark.parametrize("name", ["tool-results", "other-model"])
def test_gemini_clis_history_keeps_its_tools_results_and_image(name, upstream):
    body = capture(f"gemini/{name}")

    sent = send("genai", asking(**body, stream=True), upstream).sent

    assert list(requests.tools(sent)) == list(requests.tools(body))
    assert requests.calls(sent) == requests.calls(body)
    assert requests.results(sent).keys() == requests.results(body).keys()
    assert "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJ" in json.dumps(sent)


def test_the_classifiers_schema_becomes_json_schema_and_holds():
    body = asking(**capture("gemini/classifier"))

    schema = send("genai", body, "chat").sent["response_format"]["json_schema"]["schema"]

    assert (schema["type"], schema["properties"]["complexity_score"]["type"]) == ("object", "integer")
    assert send("genai", body, "chat", Text("Easy."), Text("Easy.")).error == "bad_reply"


def test_snake_case_single_objects_and_googles_schema_are_read():
    port = {"type": "STRING", "nullable": True, "max_length": "9"}
    body = {
        "model": "client-model",
        "system_instruction": {"parts": {"text": "Be brief."}},
        "contents": {"parts": {"inline_data": {"mime_type": "image/png", "data": "iVBORw0KGgo-_w"}}},
        "tools": {
            "function_declarations": {"name": "tide", "parameters": {"type": "OBJECT", "properties": {"a_b": port}}}
        },
        "tool_config": {"function_calling_config": {"mode": "any", "allowed_function_names": ["tide"]}},
        "generation_config": {"max_output_tokens": 50, "thinking_config": {"thinking_level": "low"}},
    }

    outcome = send("genai", body, "chat")

    sent = outcome.sent
    assert requests.schema(requests.tools(sent)["tide"])["properties"] == {
        "a_b": {"type": ["string", "null"], "maxLength": 9}
    }
    assert sent["messages"][1]["content"][0]["image_url"]["url"] == "data:image/png;base64,iVBORw0KGgo+/w=="
    assert (sent["messages"][0]["content"], sent["max_tokens"], sent["reasoning_effort"]) == ("Be brief.", 50, "low")
    assert (sent["tool_choice"]["function"]["name"], outcome.noticed) == ("tide", [])


@pytest.mark.parametrize("upstream", PROTOCOLS)
@pytest.mark.parametrize("words", ["", "Look."])
def test_a_part_with_an_image_beside_its_text_keeps_both(upstream, words):
    part = types.Part(text=words, inline_data=types.Blob(mime_type="image/png", data=samples.png()))
    with_its_nulls = part.model_dump(mode="json")

    sent = send("genai", asking(contents=[{"parts": [with_its_nulls, {}]}]), upstream).sent

    assert (requests.text(sent), len(samples.media_in(sent))) == (words, 1)


def test_a_setting_in_both_spellings_is_refused_so_that_neither_is_lost():
    body = asking(generation_config={"max_output_tokens": 5}, generationConfig={"temperature": 1})

    assert "`generationConfig` is given twice" in send("genai", body, "chat").refusal("malformed_request")


@pytest.mark.parametrize(("kind", "spelled"), [("NUMBER", "1.5"), ("INTEGER", "-2"), ("BOOLEAN", "true")])
def test_the_strings_in_googles_enums_stand_for_values_of_their_type(kind, spelled):
    schema = {"type": "OBJECT", "properties": {"height": {"type": kind, "enum": [spelled]}}}
    body = asking(generationConfig={"responseMimeType": "application/json", "responseSchema": schema})
    answer = f'{{"height": {spelled}}}'

    assert send("genai", body, "chat", Text(answer)).reply.text == answer


@pytest.mark.parametrize("upstream", ["openai", "anthropic", "deepseek", "gemini", *PROTOCOLS])
@pytest.mark.parametrize("answer", ['{"tide": "high"}', '["high", "low"]'])
def test_json_with_no_schema_may_be_an_object_or_a_list(upstream, answer):
    body = asking(generationConfig={"responseMimeType": "application/json"})

    assert send("genai", body, upstream, Text(answer)).reply.text == answer


def test_an_address_with_no_type_is_an_image_if_it_ends_like_one_and_else_text():
    image, video = "https://tides.example/chart.png?day=1", "https://www.youtube.com/watch?v=tides"
    parts = [{"fileData": {"fileUri": address}} for address in (image, video)]

    shown, told = send("genai", asking(contents=[{"parts": parts}]), "messages").sent["messages"][0]["content"]

    assert (shown["type"], shown["source"]["url"], video in told["text"]) == ("image", image, True)


def test_roles_are_read_in_any_case_and_an_unknown_one_names_its_speaker():
    said = {"USER": "When?", "Model": "At six.", "narrator": "Night fell."}
    body = asking(contents=[{"role": role, "parts": [{"text": words}]} for role, words in said.items()])

    translated, to_peer = send("genai", body, "chat").sent, send("genai", body, "genai", contract=False).sent

    assert translated["messages"] == [
        spelling.user("When?"),
        spelling.assistant("At six."),
        spelling.user("narrator: Night fell."),
    ]
    assert [content["role"] for content in to_peer["contents"]] == ["user", "model", "narrator"]


@pytest.mark.parametrize("upstream", PROTOCOLS)
def test_results_with_no_id_answer_the_calls_of_their_name_in_order(upstream):
    calls = [{"functionCall": {"name": name, "args": {"n": n}}} for n, name in enumerate(["read", "list", "read"])]
    given = [("list", {"files": []}), ("read", {"output": "First."}), ("read", {"error": "Second."})]
    results = [{"functionResponse": {"name": name, "response": response}} for name, response in given]
    history = [*HELLO, {"role": "model", "parts": calls}, {"role": "user", "parts": results}]

    sent = send("genai", asking(contents=history), upstream).sent

    if upstream == "genai":
        assert sent["contents"][2]["parts"] == [results[1], results[0], results[2]]
    else:
        answers = [requests.results(sent)[call.id].removeprefix("Error: ") for call in requests.calls(sent)]
        assert answers == ["First.", '{"files":[]}', "Second."]


@pytest.mark.parametrize(
    ("path", "model"),
    [
        ("/v1beta/models/ollama/Qwen3:8b:generateContent", "ollama/Qwen3:8b"),
        ("/v1beta/models/a%2Fb%3AstreamGenerateContent?key=k&alt=sse", "a/b"),
        ("/v1/projects/p/locations/l/publishers/google/models/m:countTokens", "m"),
    ],
)
def test_the_path_names_the_model(path, model):
    assert endpoint_at(path).model == model


def test_a_clients_model_name_cannot_lead_to_another_endpoint():
    settings = '[upstreams.genai]\nbase_url = "http://genai.test/v1"\n[[routes]]\nto = "genai"'

    [sent] = send("chat", spelling.request("chat", model="../files?x="), settings).result.sent

    assert sent.url == "http://genai.test/v1/models/..%2Ffiles%3Fx%3D:generateContent"


@pytest.mark.parametrize(
    ("model", "effort", "thinking"),
    [
        ("gemini-2.5-flash", "none", {"thinkingBudget": 0}),
        ("gemini-2.5-pro", "none", {"thinkingBudget": 1024}),
        ("gemini-3-pro-preview", "medium", {"thinkingLevel": "HIGH"}),
        ("gemini-3-flash-preview", "none", {"thinkingLevel": "MINIMAL"}),
        ("gemini-3.1-pro-preview", "xhigh", {"thinkingLevel": "HIGH"}),
    ],
)
def test_an_effort_becomes_the_level_or_the_budget_that_the_model_takes(model, effort, thinking):
    sent = send("chat", spelling.request("chat", reasoning_effort=effort), Route("gemini", model=model)).sent

    assert sent["generationConfig"]["thinkingConfig"].items() >= thinking.items()


def test_a_profiles_edits_reach_into_the_settings_and_the_limit_still_holds():
    route = Route("genai", 'remove = ["maxOutputTokens"]\nadd = { topK = 3, safetySettings = [] }')

    outcome = send("chat", spelling.request("chat", max_tokens=2, temperature=0.5), route, Text("Word " * 50))

    assert (outcome.sent["generationConfig"], outcome.sent["safetySettings"]) == ({"temperature": 0.5, "topK": 3}, [])
    assert outcome.reply.stop == "length"


@pytest.mark.parametrize(("model", "is_inside"), [("gemini-3-pro-preview", True), ("gemini-2.5-pro", False)])
def test_a_results_image_goes_where_the_model_takes_it(model, is_inside):
    call = Call("read", {"path": "a.png"})
    shown = spelling.results("messages", (call, [spelling.image("messages")]))
    body = spelling.request("messages", spelling.user("Look."), spelling.calls("messages", call), shown)

    result, *beside = send("messages", body, Route("gemini", model=model)).sent["contents"][-1]["parts"]

    assert "inlineData" in (result["functionResponse"]["parts"] if is_inside else beside)[-1]


def test_tokens_are_counted_both_ways():
    body, counted = spelling.request("messages", tools=["read"]), Response({"totalTokens": 41})
    by_gemini = send("messages", body, "gemini", counted, path="/v1/messages/count_tokens").result
    wrapped = {"generateContentRequest": {"contents": HELLO, "systemInstruction": HELLO[0]}}
    path = "/v1beta/models/any:countTokens"
    for_gemini = send("genai", wrapped, "messages", Response({"input_tokens": 7}), path=path).result

    assert by_gemini.sent[0].url.endswith("/models/upstream-model:countTokens")
    assert by_gemini.sent[0].json["generateContentRequest"]["model"] == "models/upstream-model"
    assert (by_gemini.json, for_gemini.json) == ({"input_tokens": 41}, {"totalTokens": 7})
    assert for_gemini.sent[0].json["system"][0]["text"] == "Hello."


@pytest.mark.parametrize(
    ("table", "protocol"),
    [
        ('api_key_env = "MY_KEY"', "genai"),
        ('base_url = "https://gateway.test/v1beta"\nremove = ["topK"]', "genai"),
        ('base_url = "https://generativelanguage.googleapis.com/v1beta/openai/"', "chat"),
        ('reasoning_fields = ["extra_content"]', "chat"),
        ("add = { extra_body = { google = { cached_content = 'c' } } }", "chat"),
        ('models."gemini-3*" = { remove = ["reasoning_effort"] }', "chat"),
    ],
)
@pytest.mark.parametrize("heading", ["[upstreams.gemini]", '[upstreams.mine]\nprofile = "gemini"'])
def test_settings_for_googles_chat_layer_keep_to_it(heading, table, protocol):
    name = heading.partition("]")[0].rpartition(".")[2]
    settings = f'{heading}\n{table}\n[[routes]]\nto = "{name}/gemini-3-pro-preview"'

    [sent] = offline.run("messages", spelling.request("messages"), settings, Text("Hi.")).sent

    assert sent.protocol == protocol
    assert ("/openai/chat/completions" in sent.url) == (protocol == "chat")
