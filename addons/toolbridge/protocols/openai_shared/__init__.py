"""What Responses and Chat Completions spell alike."""
