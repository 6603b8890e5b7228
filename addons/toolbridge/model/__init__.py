"""The neutral model: what a request, a reply and a failure are, in no protocol's words."""
