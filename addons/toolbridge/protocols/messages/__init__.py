"""Anthropic Messages."""

from toolbridge.protocols.messages import (
    errors,
    fields,
    fold,
    read_reply,
    read_request,
    thinking,
    write_reply,
    write_request,
)
from toolbridge.protocols.protocol import Counter, Protocol

PROTOCOL = Protocol(
    name="messages",
    path="/messages",
    fields=fields.TABLES,
    read_request=read_request.read_request,
    write_request=write_request.write_request,
    reader=read_reply.MessagesReader,
    writer=write_reply.MessagesWriter,
    relay=write_reply.MessagesRelay,
    fold=fold.MessagesFold,
    unfold=fold.unfold,
    write_error=errors.write_error,
    counter=Counter("/messages/count_tokens", ("model", "messages", "system", "tools", "tool_choice", "output_config")),
    headers_for=thinking.headers_for,
)
