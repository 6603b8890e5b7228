"""The protocols that the bridge speaks. Each reads and writes its own JSON, and knows nothing of the others."""

from collections.abc import Mapping

from toolbridge.protocols import chat, genai, messages, responses
from toolbridge.protocols.base.interface import Action, Endpoint, WireProtocol

PROTOCOLS: dict[str, WireProtocol] = {}


def register(protocol: WireProtocol) -> None:
    """Make a protocol available to clients and to the settings."""
    PROTOCOLS[protocol.name] = protocol


register(messages.Messages())
register(responses.Responses())
register(chat.Chat())
register(genai.Genai())


def endpoint_at(path: str) -> Endpoint | None:
    """The endpoint that a request's path names, if any protocol has one there."""
    for protocol in PROTOCOLS.values():
        if endpoint := protocol.endpoint_at(path):
            return endpoint
    return None


def protocol_of(endpoint: Endpoint | None, headers: Mapping[str, str]) -> WireProtocol:
    """The protocol in which a client is answered. Where its path does not tell, its headers may."""
    if endpoint and endpoint.action is not Action.LIST_MODELS:
        return endpoint.protocol
    for protocol in PROTOCOLS.values():
        if protocol.recognises(headers):
            return protocol
    return endpoint.protocol if endpoint else PROTOCOLS[chat.Chat.traits.name]


def answer_paths() -> str:
    """Where a client can ask for an answer, as an error message lists it."""
    *others, last = [f"/v1{each.path_for(Action.ANSWER, 'MODEL', stream=False)}" for each in PROTOCOLS.values()]
    return f"{', '.join(others)} or {last}"
