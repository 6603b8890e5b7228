"""Chat Completions, as its many vendors speak it."""

from toolbridge.protocols.chat import fields, fold, read_reply, read_request, write_reply, write_request
from toolbridge.protocols.errors import write_openai_error
from toolbridge.protocols.protocol import Protocol

PROTOCOL = Protocol(
    name="chat",
    path="/chat/completions",
    fields=fields.TABLES,
    read_request=read_request.read_request,
    write_request=write_request.write_request,
    reader=read_reply.ChatReader,
    writer=write_reply.ChatWriter,
    relay=write_reply.ChatRelay,
    fold=fold.ChatFold,
    unfold=fold.unfold,
    write_error=write_openai_error,
)
