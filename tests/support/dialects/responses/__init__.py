"""The test dialect of OpenAI Responses."""
