"""The main endpoint: one reply for the client, which may take the model several rounds.

A round ends in searches for the bridge to run, or in Anthropic's `pause_turn`. The next round is the same request with
what the client has seen so far appended, so it is translated exactly as the client's next turn will be.
"""

from dataclasses import replace

from toolbridge.exchange.commands import Steps
from toolbridge.exchange.job import Job
from toolbridge.exchange.searching import find
from toolbridge.exchange.translation import Translation, translate
from toolbridge.model.errors import MALFORMED_REPLY, Code, Failure
from toolbridge.model.events import Close, End, Event, Open, Output, Usage
from toolbridge.model.json import Json, as_object, present
from toolbridge.model.limits import MAX_ROUNDS, MAX_SEARCHES
from toolbridge.model.parts import Call, Compaction, Reasoning, Search, Source, Text
from toolbridge.model.profile import Target
from toolbridge.model.request import Request, Turn
from toolbridge.model.tools import WEB_SEARCH, Choice, WebSearch
from toolbridge.protocols.writing import ReplyWriter
from toolbridge.rules import compaction
from toolbridge.rules.history import seal_search
from toolbridge.rules.search_reply import cite_links
from toolbridge.rules.tokens import estimate


def answer(job: Job, target: Target) -> Steps[None]:
    if reply := (yield from Answer(job, target).run()):
        job.client.reply(reply)


class Answer:
    def __init__(self, job: Job, target: Target, compact: bool = False) -> None:
        self._job = job
        self._target = target
        self._compact = compact
        self._writer: ReplyWriter
        self._said: list[Output] = []
        self._found: list[Source] = []  # by the bridge's own searches
        self._usage = Usage()
        self._overflows = 0  # of a request for a summary
        self._denials = 0  # rounds in which the model was denied a search

    def run(self) -> Steps[Json | None]:
        """Returns the reply for a JSON client. A streaming client has had it."""
        job = self._job
        for number in range(MAX_ROUNDS):
            request = self._request(number)
            if isinstance(request, End):
                end = request
                break
            translation = self._translate(request, number)
            try:
                end = yield from self._ask(translation)
            except Failure as failure:
                if not self._can_shorten(translation, failure):
                    raise
                job.upstream.drop(cancel=True)
                self._overflows += 1
                continue
            searching = translation.plan.restore.searches if end.stop == "done" else []
            if searching and translation.plan.delegated:
                yield from self._search(searching, translation.plan.delegated, number)
            paused = end.stop == "pause" and not translation.plan.relay
            if self._writer.called or not (searching or paused):
                break
            end = End("pause")
        job.report.usage, job.report.searches = self._usage, self._writer.searches
        self._writer.write(replace(end, usage=self._usage))
        with MALFORMED_REPLY:
            return job.client.finish()

    def _request(self, number: int) -> Request | End:
        """The next round's request, with its limits less what is spent, or how the reply ends if nothing is left."""
        request = self._job.read(self._target.profile.protocol)
        if self._compact:
            request.compact = True
            request.turns.append(Turn("user", [Compaction("")]))
        if self._overflows:
            compaction.shorten(request, self._overflows)
        if number == 0 or self._overflows:
            return request
        request.turns.append(Turn("assistant", list(self._said)))
        if self._denials > 1:
            request.choice = Choice("none")
        elif request.choice and request.choice.mode == "required" and request.choice.permits(WEB_SEARCH):
            request.choice = Choice(allowed=request.choice.allowed)
        if request.max_tokens:
            request.max_tokens -= self._usage.output
            if request.max_tokens <= 0:
                return End("length")
        search = request.search
        if search and search.max_uses and not self._job.searches:
            search.max_uses -= self._writer.searches
            if search.max_uses <= 0 and not self._denials:
                return End("pause")
        return End("pause") if self._denials > 2 else request

    def _translate(self, request: Request, number: int) -> Translation:
        job, client = self._job, self._job.client
        client.streaming = request.stream and not self._compact
        is_claude_code = job.incoming.headers.get("user-agent", "").startswith(("claude-cli", "claude-code"))
        translation = translate(request, self._target, job.destination.search, unwatched=is_claude_code)
        job.note(translation)
        if number == 0:
            plan = translation.plan
            protocol = client.protocol
            self._writer = protocol.relay(request, plan.restore) if plan.relay else protocol.writer(request)
            client.begin(self._writer)
            if plan.relay and plan.names.changed and request.client == "responses":
                own = job.body()
                plan.restore.declared = present(tools=own.get("tools", []), tool_choice=own.get("tool_choice"))
        return translation

    def _ask(self, translation: Translation) -> Steps[End]:
        client, upstream = self._job.client, self._job.upstream
        head = yield from upstream.ask(translation)
        client.headers = upstream.headers
        try:
            end = yield from upstream.listen(translation, head, self._take, client.flush)
        except Failure:
            if client.streaming:
                client.flush()
            raise
        self._job.report.notices |= translation.request.notices  # reading the reply may have added to them
        usage = end.usage
        if end.early:  # the upstream's count would have come last
            texts = [part.text for part in self._said if isinstance(part, (Text, Reasoning))]
            usage = Usage(input=estimate(translation.body), output=max(1, estimate(texts)))
            self._job.report.notices["usage"] = "estimated because the bridge ended the reply"
        # The last round's input holds all the earlier ones. Their sum would make the client compact too soon.
        spent = self._usage
        self._usage = replace(usage, output=spent.output + usage.output, reasoning=spent.reasoning + usage.reasoning)
        return end

    def _can_shorten(self, translation: Translation, failure: Failure) -> bool:
        summarising = translation.request.compact and not translation.plan.relay
        overflowed = failure.code is Code.context_length_exceeded
        return summarising and overflowed and self._overflows < compaction.MAX_OVERFLOWS

    def _take(self, event: Event) -> None:
        if type(event) is Close:
            if self._found and isinstance(event.part, Text):
                event.part.citations += cite_links(event.part.text, self._found)
            self._said.append(event.part)
        self._writer.write(event)

    def _search(self, calls: list[Call], rules: WebSearch, number: int) -> Steps[None]:
        denied, most = False, MAX_SEARCHES if rules.max_uses is None else min(rules.max_uses, MAX_SEARCHES)
        for call in calls:
            query = (as_object(call.arguments) or {}).get("query")
            search = Search(call.id, {"query": query} if isinstance(query, str) else {}, findings="", round=number)
            if self._job.searches >= most:
                search.error, denied = "max_uses_exceeded", True
            else:
                self._job.searches += 1
                self._job.client.flush()
                yield from find(self._job, self._job.destination.search or self._target, rules, search)
            search.mixed = self._writer.called
            self._found += search.sources
            seal_search(search, self._target)
            self._take(Open(search))
            self._take(Close(search))
        self._denials += denied
        self._job.client.flush()
