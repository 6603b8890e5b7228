"""Translates between Anthropic Messages, OpenAI Responses and Chat Completions, with tools intact."""
