"""The official SDKs as clients. A stream goes through the SDK's own accumulator."""

from functools import cache

import anthropic
import httpx2
import openai

from tests.protocols import replies
from tests.protocols.hearing import question


@cache
def _http():
    return httpx2.Client(trust_env=False)


def ask(client, url, body, http=None):
    """The reply that the SDK hands its caller, or the error that it raises."""
    options = {"api_key": "client-key", "max_retries": 0, "timeout": 20, "http_client": http or _http()}
    body = dict(body)
    streamed = body.pop("stream")
    try:
        if client == "messages":
            whole = _messages(anthropic.Anthropic(base_url=url, **options).messages, body, streamed)
        else:
            sdk = openai.OpenAI(base_url=f"{url}/v1", **options)
            whole = _responses(sdk, body, streamed) if client == "responses" else _chat(sdk, body, streamed)
    except (anthropic.APIError, openai.APIError) as error:
        if not isinstance(error.body, dict):  # a broken connection, and no error of the protocol
            raise
        return replies.Reply(error=error.body.get("error", error.body)["message"])
    return replies.read(client, whole.to_dict(warnings=False))


def ask_for_events(url, body):
    """A Responses stream through the SDK's plain iterator, with no accumulator."""
    sdk = openai.OpenAI(base_url=f"{url}/v1", api_key="client-key", max_retries=0, http_client=_http())
    return replies.read_stream("responses", [event.to_dict() for event in sdk.responses.create(**body)])


def accumulate(client, stream):
    """What the SDK makes of a stream's bytes, with no socket."""
    response = httpx2.Response(200, headers={"content-type": "text/event-stream"}, content=stream)
    with httpx2.Client(transport=httpx2.MockTransport(lambda _: response)) as http:
        return ask(client, "http://bridge.test", question(client), http)


def _messages(api, body, streamed):
    if not streamed:
        return api.create(**body)
    with api.stream(**body) as stream:
        return stream.get_final_message()


def _responses(sdk, body, streamed):
    if not streamed:
        return sdk.responses.create(**body)
    with sdk.responses.stream(**body) as stream:
        *_, last = stream
        return stream.get_final_response() if last.type == "response.completed" else last.response


def _chat(sdk, body, streamed):
    if not streamed:
        return sdk.chat.completions.create(**body)
    with sdk.chat.completions.stream(**body) as stream:
        return stream.until_done().current_completion_snapshot
