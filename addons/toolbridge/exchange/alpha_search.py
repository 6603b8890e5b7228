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
from toolbridge.rules.search import check, who_searches, why_not
from toolbridge.rules.tokens import BYTES_PER_TOKEN


def alpha_search(job: Job, target: Target) -> Steps[None]:
    body = job.body()
    if target.profile.alpha_search:
        sent = without_envelopes(body, job.client.protocol, target.model)
        sent = {key: value for key, value in sent.items() if not key.startswith("prompt_cache_")}
        reply = yield from job.upstream.fetch(target, "/alpha/search", sent, native=True)
        job.client.headers = job.upstream.headers
    else:
        reply = {"output": (yield from _serve(job, target, body))}
    job.client.reply(reply)


def _serve(job: Job, target: Target, body: Json) -> Steps[str]:
    """The text that Codex gives its model, which therefore also says what could not be done."""
    with MALFORMED_REQUEST:
        rules, commands = _rules(maybe(body, "settings", dict) or {}), need(body, "commands", dict)
        asked = objects(commands, "search_query")
        queries = [(_query(query), _narrowed(rules, strings(query, "domains"))) for query in asked]
        limit = maybe(body, "max_output_tokens", int)
    searcher = who_searches(rules, target, job.destination.search)
    if searcher is None:
        return f"toolbridge: no search was run: {why_not(rules, target, job.destination.search)}."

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
    return "\n\n".join(outputs)[: limit and limit * BYTES_PER_TOKEN] or "toolbridge: no command was given."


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
