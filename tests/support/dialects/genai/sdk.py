"""Google's SDK as a client. It has no accumulator, so the chunks that it has parsed are joined here."""

import json
from dataclasses import dataclass

from google import genai
from google.genai import errors, types

from tests.support.dialects.genai import binding, replies


class ERROR(Exception):
    """The SDK's error, with its body where the other SDKs keep theirs."""

    def __init__(self, error):
        super().__init__(str(error))
        self.body, self.status_code = error.details, error.code


@dataclass
class _Reply:
    whole: dict

    def to_dict(self, **_):
        return self.whole

    model_dump = to_dict


def connect(url, api_key, timeout=20, http_client=None, **_):
    options = types.HttpOptions(base_url=url, timeout=timeout * 1000, httpx_client=http_client)
    return genai.Client(vertexai=False, api_key=api_key, http_options=options)


def ask(sdk, body, streamed):
    fields = binding.body(body)
    contents = [types.Content.model_validate_json(json.dumps(content)) for content in fields.pop("contents")]
    config = fields.pop("generationConfig", {}) | fields | {"automaticFunctionCalling": {"disable": True}}
    arguments = {"model": body["model"], "contents": contents, "config": config}
    try:
        if not streamed:
            return _Reply(_as_json(sdk.models.generate_content(**arguments)))
        whole, _ = replies.join(list(map(_as_json, sdk.models.generate_content_stream(**arguments))))
    except errors.APIError as error:
        raise ERROR(error) from error
    return _Reply(whole)


def _as_json(response):
    return response.model_dump(mode="json", by_alias=True, exclude_none=True, exclude={"sdk_http_response"})
