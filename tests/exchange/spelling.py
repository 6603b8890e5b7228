"""The pieces of a request, as a client of each protocol writes them. The protocol's dialect does the spelling."""

import json

from tests.support.dialects import DIALECTS

SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}
PNG, PDF = "iVBORw0KGgoAAAANSUhEUg==", "JVBERi0xLjQKJcOkw7w="
HISTORY = {protocol: dialect.spelling.HISTORY for protocol, dialect in DIALECTS.items()}
LIMIT = {protocol: dialect.spelling.LIMIT for protocol, dialect in DIALECTS.items()}


def request(protocol, *history, tools=(), search=None, required_limit=4096, **fields):
    """`history` holds messages or lists of them. `tools` holds names or declarations. `search` is `web_search`'s.

    `required_limit` is the output limit, in a protocol whose requests must state one.
    """
    entries = [entry for each in history for entry in (each if isinstance(each, list) else [each])]
    declared = [function(protocol, tool) if isinstance(tool, str) else tool for tool in tools]
    body = DIALECTS[protocol].spelling.request(entries or [user("Hello.")], declared, search, required_limit)
    return {"model": "client-model"} | body | fields


def usage_in_stream(protocol):
    """The fields that ask for a stream to report its usage, where it does not do so unasked."""
    return DIALECTS[protocol].spelling.USAGE_IN_STREAM


def web_search(protocol, **options):
    """The declaration, where search is a tool. The options have the names that Messages gives them."""
    return DIALECTS[protocol].spelling.web_search(**options)


def function(protocol, name, schema=SCHEMA, **fields):
    return DIALECTS[protocol].spelling.function({"name": name, "description": f"About {name}.", **fields}, schema)


def choice(protocol, mode):
    return DIALECTS[protocol].spelling.choice(mode)


def forcing(protocol, name):
    return DIALECTS[protocol].spelling.forcing(name)


def effort(protocol, level):
    return DIALECTS[protocol].spelling.effort(level)


def effort_of(body):
    return next(filter(None, (dialect.requests.effort(body) for dialect in DIALECTS.values())), None)


def user(content):
    return {"role": "user", "content": content}


def assistant(content):
    return {"role": "assistant", "content": content}


def system(content):
    return {"role": "system", "content": content}


def text(protocol, words):
    return DIALECTS[protocol].spelling.text(words)


def image(protocol, url=None, png=PNG):
    """The image at `url`, or else an inline one, whose bytes are `png` in base64."""
    return DIALECTS[protocol].spelling.image(url, png)


def pdf(protocol):
    return DIALECTS[protocol].spelling.pdf("report.pdf", PDF)


def calls(protocol, *made):
    """One assistant turn of function calls."""
    return DIALECTS[protocol].spelling.calls(made)


def results(protocol, *pairs):
    """The results of one turn, from pairs of a call and its content."""
    return DIALECTS[protocol].spelling.results(pairs)


def follow_up(protocol, words, *pairs):
    """The results of one turn, if it made calls, and then the user's next words."""
    return DIALECTS[protocol].spelling.follow_up(pairs, words)


def round_trip(protocol, *made):
    """A question, a turn of calls, and their results."""
    answers = [(call, f"Result {number}.") for number, call in enumerate(made)]
    return [user("Hello."), *calls(protocol, *made), *results(protocol, *answers)]


def within(value):
    """Every object in a JSON value, at any depth."""
    if isinstance(value, dict):
        yield value
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from within(item)


def of_type(value, kind):
    return [each for each in within(value) if each.get("type") == kind]


def in_order(value, *words):
    """Whether each of `words` occurs exactly once in a JSON value, and in this order."""
    dumped = json.dumps(value)
    places = [dumped.find(word) for word in words]
    return all(dumped.count(word) == 1 for word in words) and places == sorted(places)
