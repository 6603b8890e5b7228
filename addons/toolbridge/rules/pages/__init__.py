"""Web pages: which may be opened, their text, and what a model is told of them."""
