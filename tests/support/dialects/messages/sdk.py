"""The official SDK of Anthropic Messages as a client. A stream goes through the SDK's own accumulator."""

import anthropic

ERROR = anthropic.APIError


def connect(url, **options):
    return anthropic.Anthropic(base_url=url, **options)


def ask(sdk, body, streamed):
    if not streamed:
        return sdk.messages.create(**body)
    with sdk.messages.stream(**body) as stream:
        return stream.get_final_message()
