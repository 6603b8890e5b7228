"""OpenAI Responses, with the additions that Codex makes."""

from toolbridge.protocols.responses.protocol import Responses

__all__ = ["Responses"]
