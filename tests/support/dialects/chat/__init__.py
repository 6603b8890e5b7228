"""The test dialect of Chat Completions."""
