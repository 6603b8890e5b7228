"""OpenAI Responses, with Codex's additions."""

from toolbridge.protocols.errors import write_openai_error
from toolbridge.protocols.protocol import Counter, Protocol
from toolbridge.protocols.responses import fields, fold, read_reply, read_request, relay, write_reply, write_request

PROTOCOL = Protocol(
    name="responses",
    path="/responses",
    fields=fields.TABLES,
    read_request=read_request.read_request,
    write_request=write_request.write_request,
    reader=read_reply.ResponsesReader,
    writer=write_reply.ResponsesWriter,
    relay=relay.ResponsesRelay,
    fold=fold.ResponsesFold,
    unfold=fold.unfold,
    write_error=write_openai_error,
    counter=Counter(
        "/responses/input_tokens",
        ("model", "input", "instructions", "tools", "tool_choice", "text", "conversation", "previous_response_id"),
    ),
)
