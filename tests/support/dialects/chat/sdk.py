"""The official SDK of Chat Completions as a client. A stream goes through the SDK's own accumulator."""

import openai

ERROR = openai.APIError


def connect(url, **options):
    return openai.OpenAI(base_url=f"{url}/v1", **options)


def ask(sdk, body, streamed):
    if not streamed:
        return sdk.chat.completions.create(**body)
    with sdk.chat.completions.stream(**body) as stream:
        snapshot = stream.until_done().current_completion_snapshot
        if snapshot.choices[0].finish_reason in ("stop", "tool_calls"):
            return stream.get_final_completion()
        return snapshot  # the SDK makes no final completion of a reply that was cut short
