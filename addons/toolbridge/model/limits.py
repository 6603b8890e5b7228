"""Every size past which input is refused. Each is well above real use."""

MB = 1024 * 1024

MAX_REQUEST = 128 * MB  # a request body, before and after decompression
MAX_MODEL = 1000  # the characters of a model's name
MAX_EVENT = 32 * MB  # one stream event, or one JSON reply
MAX_OUTPUT = 32 * MB  # the characters of one reply, and the bytes that wait for a client that has stopped reading
MAX_PARTS = 10_000  # the texts, calls, searches and citations of one reply
MAX_SEARCHES = 20  # the searches that the bridge itself runs for one request
MAX_ROUNDS = MAX_SEARCHES + 3  # the times that the model is asked in one request
