"""The stages that hold a reply to its request. Sending a field is no proof that the upstream obeys it."""
