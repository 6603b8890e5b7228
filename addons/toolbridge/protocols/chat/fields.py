"""What becomes of each field of a Chat request on another protocol."""

from toolbridge.model.traits import Feature
from toolbridge.protocols.base.fields import (
    EFFORT,
    OUTPUT_LIMIT,
    OUTPUT_SCHEMA,
    STOP_SEQUENCES,
    Fields,
    dropped,
    enforced,
    hint,
    mapped,
    refused,
    restriction,
)

_STAY = "Remove it, or route this model to a chat upstream."
_LEGACY = "Use `tools`, `tool_choice` and `tool_calls`."

REQUEST = Fields(
    "",
    "model messages tools tool_choice parallel_tool_calls stream web_search_options",
    max_tokens=restriction(
        Feature.OUTPUT_LIMIT, "Clamped to the model's limit. Enforced where it cannot be sent. -1 means no limit."
    ),
    max_completion_tokens=OUTPUT_LIMIT,
    temperature=hint(Feature.SAMPLING, "Dropped where the profile removes it, and beside thinking."),
    top_p=hint(Feature.SAMPLING, "Dropped where the profile removes it, and beside thinking."),
    reasoning_effort=EFFORT,
    response_format=OUTPUT_SCHEMA,
    stop=STOP_SEQUENCES,
    stream_options=enforced("The bridge writes the usage chunk."),
    verbosity=hint(Feature.VERBOSITY),
    prompt_cache_key=hint(Feature.PROMPT_CACHING, "Toward Messages the bridge sets cache breakpoints."),
    prompt_cache_options=dropped(),
    prompt_cache_retention=dropped(),
    frequency_penalty=dropped("", 0),
    presence_penalty=dropped("", 0),
    metadata=dropped(),
    prediction=dropped(),
    safety_identifier=dropped(),
    seed=dropped(),
    service_tier=dropped("", "auto"),
    store=dropped("Nothing is stored.", False),
    user=dropped(),
    n=refused("Send one request for each answer.", 1),
    audio=refused(_STAY),
    modalities=refused(_STAY, ["text"]),
    logit_bias=refused(_STAY),
    logprobs=refused(_STAY),
    top_logprobs=refused(_STAY),
    moderation=refused(_STAY),
    functions=refused(_LEGACY),
    function_call=refused(_LEGACY),
)
STREAM_OPTIONS = Fields("stream_options", "include_usage")
SHAPE = Fields("response_format", "type json_schema")
CHOICE = Fields("tool_choice", "type function custom", allowed_tools=enforced("Only these tools are declared."))
FORMAT = Fields("response_format.json_schema", "name description schema strict")
TOOL = Fields("tools", "type function custom")
FUNCTION = Fields(
    "tools.function",
    "name description parameters strict",
    format=enforced("A custom tool's grammar. Where it becomes a function, that goes into the description."),
)
MESSAGE = Fields(
    "messages",
    "role content refusal tool_calls tool_call_id",
    reasoning_content=mapped("Reasoning goes back only to the upstream and model that made it."),
    reasoning_details=mapped("Carries the envelope."),
    annotations=dropped("", []),
    name=enforced("The text starts with the name and a colon."),
    audio=enforced("Becomes labelled text."),
    function_call=enforced("Becomes labelled text."),
)
CALL = Fields("messages.tool_calls", "id index type function custom")
CALLED = Fields("messages.tool_calls.function", "name arguments input")
FILE = Fields("content.file", "file_data file_id filename")
PART = Fields("content", "type text refusal image_url file input_audio")
IMAGE = Fields("content.image_url", "url", detail=hint(Feature.IMAGE_DETAIL))

TABLES = [REQUEST, STREAM_OPTIONS, SHAPE, FORMAT, CHOICE, TOOL, FUNCTION, MESSAGE, CALL, CALLED, FILE, PART, IMAGE]
