"""Which targets are checked, and each one's probes in turn."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl

from toolbridge.cli.live.conversation import PATH, Conversation
from toolbridge.cli.live.probes import CALL_AND_RESULT, PROBES, SEARCH, STREAMED_TURN, Probe
from toolbridge.cli.live.verdicts import Result, Setback, Verdict
from toolbridge.cli.setup import Problem, say
from toolbridge.config.routing import Router
from toolbridge.config.settings import Route
from toolbridge.exchange.outcome import outcome
from toolbridge.model.tools import WebSearch
from toolbridge.profile import Target
from toolbridge.proxy.embedded import EmbeddedBridge
from toolbridge.rules.search.ability import who_searches, why_not

_QUERY_IN_URL = re.compile(r"(?<=\w)\?[\w.%-]+=[^\s\"'<>]*")


@dataclass(frozen=True, slots=True)
class Subject:
    """A target, and a route that leads to it alone. So no fallback can answer in its place."""

    target: Target
    route: Route


@dataclass(frozen=True, slots=True)
class Finding:
    """All that was found of one target. It holds no key and no URL's query."""

    target: str
    protocol: str
    address: str
    results: list[Result] = field(default_factory=list)

    def result_of(self, probe: Probe) -> Result | None:
        return next((result for result in self.results if result.probe == probe.name), None)

    @property
    def gave_no_answer(self) -> bool:
        """Whether even a plain turn failed, so that nothing can be said of the model."""
        result = self.result_of(STREAMED_TURN)
        return result is not None and result.verdict in (Verdict.REFUSED, Verdict.FAILED)

    @property
    def calls_tools(self) -> bool:
        result = self.result_of(CALL_AND_RESULT)
        return result is not None and result.verdict.works


def subjects(router: Router, only_catch_all: bool) -> list[Subject]:
    """Each target in a `to`, once. It has the limits of its first route, and the search and vision of all of them."""
    found: dict[str, Subject] = {}
    for route in router.routes[-1:] if only_catch_all else router.routes:
        for target in router.destination(route, route.model).targets:
            if not target.names_one_model:
                fix = f"To check one, pass --to {target.upstream}/MODEL."
                say(f'{target.upstream} is not checked for "{route.model}", which names no one model. {fix}')
                continue
            first = found[str(target)].route if str(target) in found else route
            alone = {
                "model": target.model,
                "to": [str(target)],
                "search": list(dict.fromkeys([*first.search, *route.search])),
                "vision": first.vision or route.vision,
            }
            found[str(target)] = Subject(target, first.model_copy(update=alone))
    if not found:
        raise Problem("no route names a model, so nothing was checked.")
    return list(found.values())


class Checker:
    """Runs the probes on one target."""

    def __init__(self, bridge: EmbeddedBridge, subject: Subject) -> None:
        self._bridge = bridge
        self._target = target = subject.target
        self._route = subject.route
        self._finding = Finding(str(target), target.profile.protocol, target.connection.base_url.partition("?")[0])

    def check(self, announce: Callable[[str, str], None]) -> Finding:
        """`announce` is given the names of the target and of each probe that is about to be sent."""
        for name, probe, route in self._plan():
            obstacle = self._obstacle(probe, route)
            if obstacle:
                self._finding.results.append(Result(name, Verdict.SKIPPED, [obstacle]))
            else:
                announce(self._finding.target, name)
                self._finding.results.append(self._run(name, probe, route))
        return self._finding

    def _plan(self) -> list[tuple[str, Probe, Route]]:
        """Each row's name, probe and route. Every search target has a row, so that a later one hides no failure."""
        plan = []
        for probe in PROBES:
            if probe is SEARCH and self._route.search:
                for spec in self._route.search:
                    plan.append((f"search by {spec}", probe, self._route.model_copy(update={"search": [spec]})))
            else:
                plan.append((probe.name, probe, self._route))
        return plan

    def _obstacle(self, probe: Probe, route: Route) -> str | None:
        """Why a probe is not worth its tokens, if it is not."""
        if self._finding.gave_no_answer:
            return "a plain turn got no answer"
        is_search_by_call = probe is SEARCH and bool(route.search)
        if (probe.needs_calls or is_search_by_call) and not self._finding.calls_tools:
            return "it needs tool calls"
        if probe is SEARCH and not route.search and not who_searches(WebSearch(), self._target, []):
            return why_not(WebSearch(), self._target, [])
        return None

    def _run(self, name: str, probe: Probe, route: Route) -> Result:
        router = Router(self._bridge.state.router.settings.model_copy(update={"routes": [route]}))
        talk = Conversation(lambda body: self._bridge.post(PATH, {"model": route.model, **body}, router))
        try:
            probe.run(talk)
        except Setback as setback:
            verdict, causes = setback.verdict, [str(setback)]
        else:
            verdict, causes = Verdict.HELPED if talk.helps else Verdict.OK, []
        if verdict is Verdict.WRONG and probe.if_ignored:
            causes.append(probe.if_ignored)
        remarks = [*causes, *dict.fromkeys(talk.helps)]
        outcomes = [outcome(report) for report in talk.reports]
        return Result(name, verdict, self._shareable(remarks), talk.first_token_seconds, self._shareable(outcomes))

    def _shareable(self, value: Any) -> Any:
        """A copy of plain data with no key and no URL's query in its texts. Servers repeat both in their errors."""
        if isinstance(value, dict):
            return {key: self._shareable(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._shareable(item) for item in value]
        if not isinstance(value, str):
            return value
        query = dict(parse_qsl(self._target.connection.base_url.partition("?")[2]))
        return self._bridge.state.keyring.redact(_QUERY_IN_URL.sub("", value), also=query)
