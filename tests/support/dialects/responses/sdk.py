"""The official SDK of OpenAI Responses as a client. A stream goes through the SDK's own accumulator."""

import openai

ERROR = openai.APIError


def connect(url, **options):
    return openai.OpenAI(base_url=f"{url}/v1", **options)


def ask(sdk, body, streamed):
    if not streamed:
        return sdk.responses.create(**body)
    with sdk.responses.stream(**body) as stream:
        *_, last = stream
        return stream.get_final_response() if last.type == "response.completed" else last.response
