"""`/alpha/search`, which Codex's newer models call from inside `exec` in place of hosted search."""

from dataclasses import replace

from toolbridge.exchange.commands import Steps
from toolbridge.exchange.job import Job
from toolbridge.exchange.searching import find
from toolbridge.exchange.translation import without_envelopes
from toolbridge.model.errors import MALFORMED_REQUEST
from toolbridge.model.json import Json, maybe, need, objects, strings
from toolbridge.model.limits import MAX_SEARCHES
from toolbridge.model.parts import Search
from toolbridge.model.profile import Target
from toolbridge.model.tools import WebSearch
from toolbridge.protocols import PROTOCOLS
from toolbridge.rules.history import report
from toolbridge.rules.search import can_search, check, why_not

_CHARACTERS_PER_TOKEN = 4


def alpha_search(job: Job, target: Target) -> Steps[None]:
    body = job.body()
    if target.profile.alpha_search:
        sent = without_envelopes(body, job.client.protocol, target.model)
        sent = {key: value for key, value in sent.items() if not key.startswith("prompt_cache_")}
        reply = yield from job.upstream.fetch(target, "/alpha/search", sent, native=True)
        job.client.headers = job.upstream.headers
        return job.client.reply(reply)

    with MALFORMED_REQUEST:
        rules, commands = _rules(maybe(body, "settings", dict) or {}), need(body, "commands", dict)
        queries = [
            (_query(query), _narrowed(rules, strings(query, "domains"))) for query in objects(commands, "search_query")
        ]
        limit = maybe(body, "max_output_tokens", int)
    searcher = next((t for t in (job.destination.search, target) if t and can_search(t, rules)), None)
    if searcher is None:
        return job.client.reply(
            {"output": f"toolbridge: no search was run: {why_not(rules, target, job.destination.search)}."}
        )

    job.report.upstream = str(searcher)
    for _, narrowed in queries:
        check(narrowed or rules, searcher)
    others = [name for name, given in commands.items() if given and name not in ("search_query", "response_length")]
    outputs = [f"toolbridge: `{name}` cannot be served on this route. Only `search_query` can." for name in others]
    for query, narrowed in queries:
        search = Search("", {"query": query})
        if narrowed is None:
            outputs.append(f'toolbridge: "{query}" was not run: none of its domains is allowed.')
            continue
        if job.report.searches < MAX_SEARCHES:
            job.report.searches += 1
            yield from find(job, searcher, narrowed, search)
        else:
            search.error = "max_uses_exceeded"
        outputs.append(f'Results for "{query}":\n{report(search)}')
    output = "\n\n".join(outputs) or "toolbridge: no command was given."
    return job.client.reply({"output": output[: limit and limit * _CHARACTERS_PER_TOKEN]})


def _rules(settings: Json) -> WebSearch:
    """The settings are those of the hosted tool, so they are read and checked as one."""
    tool = {key: value for key, value in settings.items() if key != "image_settings"} | {"type": "web_search"}
    tool["external_web_access"] = settings.get("external_web_access") in (None, True, "live")
    request = PROTOCOLS["responses"].read_request({"model": "", "tools": [tool]}, "responses")
    return request.search or WebSearch()


def _query(query: Json) -> str:
    days = maybe(query, "recency", int)
    return need(query, "q", str) + (f" (from the last {days} days)" if days else "")


def _narrowed(rules: WebSearch, domains: list[str]) -> WebSearch | None:
    """A query's own domains can narrow the allow list, and never widen it. None if nothing is left."""

    def within(domain: str, others: list[str]) -> bool:
        return any(f".{domain}".lower().endswith(f".{other}".lower()) for other in others)

    if not domains:
        return rules
    allowed = rules.allowed_domains
    both = [d for d in domains if not allowed or within(d, allowed)] + [a for a in allowed if within(a, domains)]
    return replace(rules, allowed_domains=list(dict.fromkeys(both))) if both else None
