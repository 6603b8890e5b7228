"""What becomes of each field of a Messages request on another protocol."""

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
)

_STAY = "Remove it, or route this model to a messages upstream."
_DESCRIBED = enforced("The model is told it.")
_CACHE = dropped("These upstreams cache prefixes by themselves.")

REQUEST = Fields(
    "",
    "model messages system tools tool_choice stream thinking output_config metadata",
    max_tokens=OUTPUT_LIMIT,
    temperature=hint(Feature.SAMPLING, "Dropped where the profile removes it."),
    top_p=hint(Feature.SAMPLING, "Dropped where the profile removes it."),
    stop_sequences=STOP_SEQUENCES,
    output_format=mapped("The earlier name of `output_config.format`."),
    top_k=dropped(),
    cache_control=_CACHE,
    context_management=dropped("The client's own compaction still works."),
    diagnostics=dropped(),
    safeguards=dropped("No verdict is invented, so the client falls back to its own check."),
    service_tier=dropped("", "auto"),
    speed=dropped(),
    compaction=refused(_STAY),
    container=refused(_STAY),
    inference_geo=refused(_STAY, "global"),
    mcp_servers=refused("Connect the client itself to those servers."),
    resumption=refused(_STAY),
    thread=refused("Send the whole history in `messages`."),
)
METADATA = Fields("metadata", user_id=hint(Feature.PROMPT_CACHING, "Hashed into `prompt_cache_key`."))
THINKING = Fields(
    "thinking",
    "type",
    budget_tokens=mapped("Becomes an effort."),
    display=hint(Feature.THINKING_DISPLAY, "Asks for summaries unless `omitted`."),
)
OUTPUT_CONFIG = Fields(
    "output_config",
    effort=EFFORT,
    format=OUTPUT_SCHEMA,
    task_budget=dropped(),
)
FORMAT = Fields("output_config.format", "type schema")
CHOICE = Fields("tool_choice", "type name disable_parallel_tool_use")
TOOL = Fields(
    "tools",
    "type name description input_schema strict",
    defer_loading=enforced("The tool is appended once the history refers to it."),
    allowed_callers=refused('Only ["direct"] can be translated.', ["direct"]),
    cache_control=_CACHE,
    eager_input_streaming=dropped("Arguments always stream."),
    input_examples=enforced("They go into the tool's description."),
    display_width_px=_DESCRIBED,
    display_height_px=_DESCRIBED,
    enable_zoom=_DESCRIBED,
    max_wait_seconds=_DESCRIBED,
)
MESSAGE = Fields("messages", "role content", output_config=enforced("The last effort applies to the request."))
BLOCK = Fields(
    "content",
    "type text source title context id name input tool_use_id content tool_name toolset_name tool tool_changes",
    is_error=enforced("The text starts with `Error:`."),
    status=enforced("`failed` is the same as `is_error`."),
    thinking=mapped("Goes back only to the upstream and model that made it."),
    signature=mapped("Carries the envelope."),
    data=mapped("Carries the envelope."),
    caller=dropped("", {"type": "direct"}),
    citations=dropped("", [], {"enabled": False}),
    cache_control=_CACHE,
)
SOURCE = Fields("content.source", "type media_type data url content")

TABLES = [REQUEST, METADATA, THINKING, OUTPUT_CONFIG, FORMAT, CHOICE, TOOL, MESSAGE, BLOCK, SOURCE]
