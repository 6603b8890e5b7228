"""The bytes of an HTTP body, in no one protocol: compression, event streams, and the errors that servers send."""
