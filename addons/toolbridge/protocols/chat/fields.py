"""What becomes of each field of a Chat request on another protocol."""

from toolbridge.protocols.fields import Fields, dropped, enforced, mapped, refused

_STAY = "Remove it, or route this model to a chat upstream."
_LEGACY = "Use `tools`, `tool_choice` and `tool_calls`."

REQUEST = Fields(
    "",
    "model messages tools tool_choice parallel_tool_calls stream web_search_options",
    max_tokens=mapped("Clamped to the model's limit."),
    max_completion_tokens=mapped("Clamped to the model's limit."),
    temperature=mapped("Dropped where the profile removes it, and beside thinking."),
    top_p=mapped("Dropped where the profile removes it, and beside thinking."),
    reasoning_effort=mapped("Moved to the nearest that the model takes."),
    response_format=mapped("`json_object` is refused on Messages, which has only schemas."),
    stop=mapped("The bridge cuts the text where the upstream takes too few.", responses="enforced"),
    stream_options=enforced("The bridge writes the usage chunk."),
    verbosity=mapped(messages="dropped"),
    prompt_cache_key=mapped("Toward Messages the bridge sets cache breakpoints.", messages="enforced"),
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
    format=mapped(
        "A custom tool's grammar. Where it becomes a function, that goes into the description.", messages="enforced"
    ),
)
MESSAGE = Fields(
    "messages",
    "role content refusal tool_calls tool_call_id",
    reasoning_content=mapped("Reasoning goes back only to the upstream and model that made it."),
    reasoning_details=mapped("Carries the envelope."),
    annotations=dropped("", []),
    name=enforced("The text starts with the name and a colon."),
    audio=refused(_STAY),
    function_call=refused(_LEGACY),
)
CALL = Fields("messages.tool_calls", "id index type function custom")
CALLED = Fields("messages.tool_calls.function", "name arguments input")
FILE = Fields("content.file", "file_data file_id filename")
PART = Fields("content", "type text refusal image_url file")
IMAGE = Fields("content.image_url", "url", detail=mapped(messages="dropped"))

TABLES = [REQUEST, STREAM_OPTIONS, SHAPE, FORMAT, CHOICE, TOOL, FUNCTION, MESSAGE, CALL, CALLED, FILE, PART, IMAGE]
