"""The test dialect of Anthropic Messages."""
