"""A request's settings, fitted to its target: the output limit, the effort, and the fields that a profile edits."""
