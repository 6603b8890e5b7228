"""What becomes of each field of a Responses request on another protocol."""

from toolbridge.model.traits import Feature
from toolbridge.protocols.base.fields import (
    EFFORT,
    OUTPUT_LIMIT,
    OUTPUT_SCHEMA,
    Fields,
    dropped,
    enforced,
    hint,
    mapped,
    refused,
)

_STAY = "Remove it, or route this model to a responses upstream."
_STATELESS = "The bridge stores nothing, so send the whole history in `input`."
_CODEX = enforced("Codex's own bookkeeping, which no model reads.")

REQUEST = Fields(
    "",
    "model input instructions tools tool_choice parallel_tool_calls stream reasoning text",
    max_output_tokens=OUTPUT_LIMIT,
    max_tool_calls=mapped("Limits web search, the only hosted tool that is translated."),
    temperature=hint(Feature.SAMPLING, "Dropped where the profile removes it, and beside thinking."),
    top_p=hint(Feature.SAMPLING, "Dropped where the profile removes it, and beside thinking."),
    include=enforced("Encrypted reasoning and search sources always come back. Other entries are dropped."),
    store=dropped("Nothing is stored.", False),
    prompt_cache_key=hint(Feature.PROMPT_CACHING, "Toward Messages the bridge sets cache breakpoints."),
    prompt_cache_options=dropped(),
    prompt_cache_retention=dropped(),
    client_metadata=dropped(),
    context_management=dropped("The client's own compaction still works."),
    metadata=dropped(),
    safety_identifier=dropped(),
    service_tier=dropped("", "auto"),
    stream_options=dropped(),
    truncation=dropped("An overflow is an error.", "disabled"),
    user=dropped(),
    background=refused(_STAY),
    conversation=refused(_STATELESS),
    previous_response_id=refused(_STATELESS),
    prompt=refused("Send the prompt's text in `instructions`."),
    moderation=refused(_STAY),
    top_logprobs=refused(_STAY),
)
REASONING = Fields(
    "reasoning",
    effort=EFFORT,
    summary=mapped("Whatever reasoning text the upstream gives comes back as the summary."),
    context=dropped(),
)
TEXT = Fields(
    "text",
    format=OUTPUT_SCHEMA,
    verbosity=dropped(),
)
FORMAT = Fields("text.format", "type name description schema strict")
CHOICE = Fields("tool_choice", "type name namespace mode", tools=enforced("Only the allowed tools are declared."))
TOOL = Fields(
    "tools",
    "type name description parameters strict execution environment display_width display_height",
    tools=enforced("A namespace is flattened, and restored in calls."),
    children=enforced("The same as `tools`."),
    format=enforced("A custom tool becomes a function of one string. Its grammar goes into the description."),
    defer_loading=enforced("The tool is appended once a tool search has loaded it."),
    allowed_callers=refused('Only ["direct"] can be translated.', ["direct"]),
    output_schema=dropped(),
)
ITEM = Fields(
    "input",
    "type id status role content call_id name namespace arguments input output execution tools action author recipient "
    "operation actions reasoning text",
    summary=mapped("Reasoning goes back only to the upstream and model that made it."),
    encrypted_content=mapped("Carries the envelope."),
    phase=dropped(),
    encrypted_function_args=_CODEX,
    internal_chat_message_metadata_passthrough=_CODEX,
)
PART = Fields(
    "content",
    "type text refusal encrypted_content image_url file_id file_data file_url filename",
    detail=hint(Feature.IMAGE_DETAIL),
    annotations=dropped("", []),
    logprobs=dropped("", []),
)

TABLES = [REQUEST, REASONING, TEXT, FORMAT, CHOICE, TOOL, ITEM, PART]
