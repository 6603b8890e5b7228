"""What a server of Gemini's protocol gets after it has rejected a peer's request. No restriction is lost."""

import pytest

from tests.exchange import spelling
from tests.exchange.driver import Route, send
from tests.learning.asking import rejecting
from tests.support import requests
from tests.support.script import Call, Text

FORMAT = {"responseMimeType": "application/json", "responseJsonSchema": spelling.SCHEMA}


def unknown(name):
    return f"Invalid JSON payload received. Unknown name \"{name}\" at 'generation_config': Cannot find field."


@pytest.mark.parametrize("message", ["JSON mode is not enabled for this model", unknown("responseMimeType")])
def test_a_format_that_cannot_be_sent_is_told_to_the_model_and_checked(message):
    body = spelling.request("genai", generationConfig=FORMAT)

    outcome = send("genai", body, "genai", rejecting(message), Text("Prose."), Text('{"path": "a"}'))

    _, again, _ = outcome.asked
    assert requests.settings(again).keys().isdisjoint(FORMAT)
    assert '"required":["path"]' in requests.text(again)
    assert outcome.reply.text == '{"path": "a"}'


def test_a_rejected_stop_sequence_is_kept_by_the_bridge():
    body = spelling.request("genai", stopSequences=["END"])

    outcome = send("genai", body, "genai", rejecting(unknown("stopSequences")), Text("Six. END Seven."))

    assert ("stopSequences" in outcome.asked[1]["generationConfig"], outcome.reply.text) == (False, "Six. ")


@pytest.mark.parametrize("name", ["responseMimeType", "responseSchema", "responseModalities"])
def test_a_setting_that_the_bridge_could_not_enforce_is_never_dropped(name):
    one_of = {"responseMimeType": "text/x.enum", "responseSchema": {"type": "STRING", "enum": ["ebb", "flood"]}}
    body = spelling.request("genai", generationConfig=one_of | {"responseModalities": ["AUDIO"]})

    outcome = send("genai", body, "genai", rejecting(unknown(name)))

    assert outcome.result.json["error"]["message"] == unknown(name)


def test_a_peers_media_follow_their_result_on_a_model_that_takes_none_inside():
    call, media = Call("read"), [spelling.image("genai"), {"inlineData": {"mimeType": "audio/wav", "data": "UklG"}}]
    shown = spelling.results("genai", (call, [{"text": "Two files."}, *media]))
    body = spelling.request("genai", spelling.user("Look."), spelling.calls("genai", call), shown)

    result, _, *following = send("genai", body, Route("gemini", model="gemini-2.5-pro")).sent["contents"][-1]["parts"]

    assert result["functionResponse"] == {"id": call.id, "name": "read", "response": {"output": "Two files."}}
    assert following == media
