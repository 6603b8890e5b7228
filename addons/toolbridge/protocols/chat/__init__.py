"""Chat Completions, as its many vendors speak it."""

from toolbridge.protocols.chat.protocol import Chat

__all__ = ["Chat"]
