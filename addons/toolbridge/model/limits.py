"""Every size past which input is refused. Each is well above real use."""

MB = 1024 * 1024

MAX_REQUEST = 128 * MB  # a request body, before and after decompression
MAX_MODEL = 1000  # the characters of a model's name
MAX_EVENT = 32 * MB  # one stream event, or one JSON reply
MAX_OUTPUT = 32 * MB  # the characters of one reply, and the bytes that wait for a client that has stopped reading
MAX_PARTS = 10_000  # the texts, calls, searches and citations of one reply
MAX_SEARCHES = 20  # the searches that the bridge itself runs for one request
MAX_RESULTS_READ = 200  # the results of one search by an engine that are held against the domain lists
MAX_RESULTS = 10  # those of them that the model and the client are given
MAX_RESULT_TEXT = 1200  # the characters of what one result's page says
ENGINE_SECONDS = 30  # the time that an engine may be silent before the next one is asked
MAX_ROUNDS = MAX_SEARCHES + 3  # the times that the model is asked in one request
MAX_RETRIES = 5  # the times that one request is asked for again, for all reasons together
MAX_REMEMBERED = 1000  # the models and keys that each kind of memory is kept for
LEARNED_SECONDS = 6 * 3600  # how long what a rejection taught is remembered
DISCOVERED_SECONDS = 600  # how long what a server said of its model is believed
MAX_WORKERS = 2  # the processes that do slow work, such as reading a PDF. Further jobs wait.
MAX_WORKER_SECONDS = 30  # the time of one such job
MAX_WORKER_MEMORY = 1024 * MB  # the memory of one such process
MAX_PDF = 50 * MB  # a PDF whose text is read
MAX_FILE_TEXT = 400_000  # the characters of one file's text
MAX_DESCRIPTION = 16_000  # the characters of one image's description
MAX_MEDIA_READ = 100  # the newest PDFs of a history whose text is read, and the newest images that are described
MAX_FILE_TEXTS = 200  # the PDFs whose text is remembered
MAX_DESCRIPTIONS = 2000  # the images whose description is remembered
MEDIA_SECONDS = 24 * 3600  # how long a text or description is remembered
UNDESCRIBED_SECONDS = 60  # how long an image whose description failed is not tried again
MAX_SUMMARY_PIECES = 200  # the pieces in which a history that overflows is summarised
MAX_PATTERN_SECONDS = 0.5  # the time that a schema's backtracking patterns may spend on one value
MAX_PATTERN_REPEATS = 100_000  # the repeats that one such pattern demands: `(a{100}){100}` demands 10,000
MAX_SCHEMA_GROWTH = 20  # how many times its own size a tool's schema may cost when its root branches are merged
MAX_SCHEMA_BRANCHING = 100  # the levels of branches and references at the root of a tool's schema
