"""Anthropic Messages."""

from toolbridge.protocols.messages.protocol import Messages

__all__ = ["Messages"]
