"""Web search: who can run it under which restrictions, and what its results become."""
