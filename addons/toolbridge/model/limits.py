"""The bridge's own limits on sizes, counts and times, by subject. Each that refuses input is well above real use."""

MB = 1024 * 1024

# Requests
MAX_REQUEST = 128 * MB  # a request body, before and after decompression
MAX_MODEL = 1000  # the characters of a model's name
MAX_STOPS = 256  # the stop sequences that the bridge looks for, since every delta is searched for each
MAX_STOP_LENGTH = 1000  # the characters of one
MAX_ALLOWED_TOOLS = 2000  # the tools that `tool_choice` may list

# Replies
MAX_EVENT = 32 * MB  # one stream event, or one JSON reply
MAX_OUTPUT = 32 * MB  # the characters of one reply, and the bytes that wait for a client that has stopped reading
MAX_PARTS = 10_000  # the texts, calls, searches and citations of one reply

# Searches
MAX_SEARCHES = 20  # the searches that the bridge itself runs for one request
MAX_RESULTS_READ = 200  # the results of one search by an engine that are held against the domain lists
MAX_RESULTS = 10  # those of them that the model and the client are given
MAX_RESULT_TEXT = 1200  # the characters of what one result's page says
ENGINE_SECONDS = 30  # the time that an engine may be silent before the next one is asked

# Web pages
MAX_PAGES = 20  # the uses of web fetch in one request, or its commands on pages
MAX_PAGE = 10 * MB  # one web page, before and after decompression
MAX_PAGE_TEXT = 1 * MB  # the text that is kept of one
FETCHED_TOKENS = 25_000  # the part of that text which web fetch gives, unless the client asks for another amount
PAGE_SECONDS = 30  # the time in which a page must have arrived whole, with all its redirects
MAX_REDIRECTS = 10  # on the way to one page
MAX_URL = 8000  # the characters of a page's URL
MAX_FETCHED_URL = 250  # the same for a URL that a model gives to web fetch, as at Anthropic

# Asking again
MAX_ROUNDS = MAX_SEARCHES + 3  # the times that the model is asked in one request
MAX_CONTINUATIONS = 8  # the further calls over which an upstream may spread one reply
MAX_SUMMARY_PIECES = 200  # the pieces in which a history that overflows is summarised
MAX_RETRIES = 5  # the times that one request is asked for again, for all reasons together
LEAST_OUTPUT = 1024  # tokens. With less of the window left, the client is told to compact.
USUAL_REST = 30  # the seconds for which a target or key rests, if its upstream names no delay
USUAL_RETRY_AFTER = 5  # the seconds that a rate-limited client is told to wait, if the upstream names none
LONGEST_REST = 24 * 3600  # the most seconds that `max_rest` may be

# What is remembered of models
MAX_REMEMBERED = 1000  # the models and keys that each kind of memory is kept for
LEARNED_SECONDS = 6 * 3600  # how long what a rejection taught is remembered
DISCOVERED_SECONDS = 600  # how long what a server said of its model is believed

# Workers
MAX_WORKERS = 2  # the processes that do slow work, such as reading a PDF. Further jobs wait.
MAX_WORKER_SECONDS = 30  # the time of one such job
MAX_WORKER_MEMORY = 1024 * MB  # the memory of one such process

# Images and files
MAX_PDF = 50 * MB  # a PDF whose text is read
MAX_FILE_TEXT = 400_000  # the characters of one file's text
MAX_DESCRIPTION = 16_000  # the characters of one image's description
MAX_MEDIA_READ = 100  # the newest PDFs of a history whose text is read, and the newest images that are described
MAX_FILE_TEXTS = 200  # the PDFs whose text is remembered
MAX_DESCRIPTIONS = 2000  # the images whose description is remembered
MEDIA_SECONDS = 24 * 3600  # how long a text or description is remembered
UNDESCRIBED_SECONDS = 60  # how long an image whose description failed is not tried again
UNREAD_SECONDS = 600  # how long a PDF on which a worker failed is not tried again

# Schemas
MAX_PATTERN_SECONDS = 0.5  # the time that a schema's backtracking patterns may spend on one value
MAX_PATTERN_REPEATS = 100_000  # the repeats that one such pattern demands: `(a{100}){100}` demands 10,000
MAX_SCHEMA_GROWTH = 20  # how many times its own size a tool's schema may cost when its root branches are merged
MAX_SCHEMA_BRANCHING = 100  # the levels of branches and references at the root of a tool's schema

# Asking a server about its model
QUESTION_SECONDS = 2  # the time that a server may take to say something of its model
LISTING_SECONDS = 10  # the same for a long list, or for what it must first read from a disk
LOADING_SECONDS = 300  # the same for what it can say only once it has loaded the model
SILENT_SECONDS = 60  # how long no request waits for a server that has left such a question unanswered
MAX_SURVEYS = 16  # the models that are being asked about in the background at one time
AGENT_WINDOW = 32_768  # the smallest window that is recommended for a coding agent
