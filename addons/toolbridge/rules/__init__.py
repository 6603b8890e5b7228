"""What the bridge does between reading and writing: pure functions and reply stages over the model."""
