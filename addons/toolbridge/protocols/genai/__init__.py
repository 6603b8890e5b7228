"""Gemini's own protocol: `generateContent`, which Google's SDKs and Gemini CLI speak."""

from toolbridge.protocols.genai.protocol import Genai

__all__ = ["Genai"]
