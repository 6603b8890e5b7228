"""The three protocols. Each reads and writes requests and replies, and knows nothing of the other two."""

from toolbridge.model.profile import ProtocolName
from toolbridge.protocols import chat, messages, responses
from toolbridge.protocols.protocol import Protocol

PROTOCOLS: dict[ProtocolName, Protocol] = {
    protocol.name: protocol for protocol in (messages.PROTOCOL, responses.PROTOCOL, chat.PROTOCOL)
}
