"""The test dialect of Gemini's own protocol."""
