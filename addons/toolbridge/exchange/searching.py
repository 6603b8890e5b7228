"""Running one query on a target that has hosted search."""

from dataclasses import replace

from toolbridge.exchange.commands import Steps
from toolbridge.exchange.job import Job
from toolbridge.exchange.translation import translate
from toolbridge.model.errors import Code, Failure
from toolbridge.model.events import Close, Event, Output
from toolbridge.model.limits import MAX_ROUNDS
from toolbridge.model.parts import Search, Text
from toolbridge.model.profile import Target
from toolbridge.model.request import Request, Turn
from toolbridge.model.tools import WEB_SEARCH, Choice, WebSearch
from toolbridge.rules.search_reply import complete

_BRIEF = (
    "You are a search engine for another model. Search the web once for the query, then report what the pages say "
    "about it: specific facts, figures and dates, each with its source. Add nothing from memory."
)


def find(job: Job, target: Target, rules: WebSearch, search: Search) -> Steps[None]:
    """Fill in `search`. A passing fault fails only this search, but a wrong key or a broken rule fails the reply."""
    if not search.action.get("query", "").strip():
        search.error = "invalid_tool_input"
        return
    try:
        with job.upstream.answering(target, native=False):
            said = yield from _ask(job, target, rules, search.action["query"])
    except Failure as failure:
        if not failure.transient:
            job.report.upstream = str(target)
            if failure.code is Code.upstream_error:
                failure.message += f" (toolbridge: from the search target {target})"
            raise
        search.error = "too_many_requests" if failure.status == 429 else "unavailable"
        job.report.notices["search"] = f"{target} failed with {failure.status} {failure.code.name}"
        return

    texts = [part for part in said if isinstance(part, Text)]
    searches = [part for part in said if isinstance(part, Search)]
    search.findings = "".join(text.text for text in texts).strip()
    search.sources = list({source.url: source for found in searches for source in found.sources}.values())
    if searches and all(found.error for found in searches):
        search.error, search.findings = searches[0].error, ""
    elif not searches and not any(text.citations for text in texts):
        search.findings = f"No search was reported, so this may be from memory:\n{search.findings}"
        job.report.notices["search"] = f"{target} answered without searching"
    complete([search], [citation for text in texts for citation in text.citations])


def _ask(job: Job, target: Target, rules: WebSearch, query: str) -> Steps[list[Output]]:
    profile = target.profile
    # The bridge counts the uses. Where the target takes a limit, each use is held to one search there as well.
    limit = 1 if rules.max_uses and profile.limits_search and profile.protocol != "chat" else None
    said: list[Output] = []

    def take(event: Event) -> None:
        if isinstance(event, Close):
            said.append(event.part)

    for _ in range(MAX_ROUNDS):
        turns = [Turn("system", [Text(_BRIEF)]), Turn("user", [Text(query)])]
        tool = replace(rules, max_uses=limit, raw=None)
        request = Request("bridge", profile.protocol, target.model, stream=True, turns=turns, tools=[tool])
        if said:
            turns.append(Turn("assistant", list(said)))
        else:
            request.choice = Choice("required", WEB_SEARCH)
        translation = translate(request, target)
        head = yield from job.upstream.ask(translation)
        end = yield from job.upstream.listen(translation, head, take, lambda: None)
        if end.stop != "pause":
            return said
    raise Failure(Code.bad_reply, "the search never finished.")
