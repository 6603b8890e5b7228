"""Tools: declaring them as an upstream can take them, and restoring the calls that come back."""
