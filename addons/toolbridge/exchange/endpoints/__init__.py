"""What a client can ask for: an answer, a compaction, a count of tokens, or searches and pages with no model."""
