"""The rounds of one answer. `loop` plays them, and `record` keeps what they have said and spent."""
