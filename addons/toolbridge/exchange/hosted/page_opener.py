"""Opening a web page. The exchange follows redirects itself, so that every hop is held to the domain lists.

The rule on addresses is kept where connections are made, in `network.pages`.
"""

from collections.abc import Callable
from typing import Any

from toolbridge.exchange.calls.jobs import compute
from toolbridge.exchange.calls.pages import get_page, next_bytes
from toolbridge.exchange.commands import Head, Steps
from toolbridge.exchange.routed import RoutedRequest
from toolbridge.model.limits import MAX_PAGE, MAX_REDIRECTS, PAGE_SECONDS
from toolbridge.model.pages import NoPage, Page
from toolbridge.rules.pages.reading import Download, check_type, read_page, too_large
from toolbridge.rules.pages.urls import page_url
from toolbridge.rules.search.domains import DomainRules

_REDIRECTS = (301, 302, 303, 307, 308)


class PageOpener:
    """Opens pages within one pair of domain lists. Its callers count the uses."""

    def __init__(self, routed: RoutedRequest, rules: DomainRules) -> None:
        self._routed = routed
        self._in_flight = routed.upstream.in_flight
        self._rules = rules

    def open(self, url: str) -> Steps[Page]:
        """A page's text. It raises NoPage, and either way the report says what happened."""
        try:
            download = yield from self._download(page_url(url))
            page = yield from self.in_worker(read_page, download)
            if isinstance(page, NoPage):
                raise page
        except NoPage as failure:
            self.record(url, failure)
            raise
        self.record(url, None)
        return page

    def in_worker[T](self, function: Callable[..., T], *arguments: Any) -> Steps[T]:
        """Have a worker do something with a page. If the worker fails, that raises NoPage."""
        computed = yield from compute(self._in_flight, function, *arguments)
        if computed.problem:
            raise NoPage("url_not_accessible", f"it could not be read, because {computed.problem}")
        value: T = computed.value
        return value

    def record(self, url: str, failure: NoPage | None) -> None:
        """Enter a page in the report, with the reason if it was not opened."""
        shown = self._routed.for_report(url)
        self._routed.report.pages.append({"url": shown, "error": failure.reason if failure else None})

    def _download(self, url: str) -> Steps[Download]:
        deadline = self._routed.now + PAGE_SECONDS
        for _ in range(MAX_REDIRECTS + 1):
            if objection := self._rules.objection(url):
                raise NoPage("url_not_allowed", f"it leads to {objection}")
            number, head = yield from get_page(self._in_flight, url, deadline - self._routed.now)
            try:
                if head.status not in _REDIRECTS or "location" not in head.headers:
                    return (yield from self._body(url, number, head))
            finally:
                self._in_flight.drop(number, cancel=True)
            url = _redirected(url, head.headers["location"])
        raise NoPage("url_not_accessible", f"it redirects more than {MAX_REDIRECTS} times")

    def _body(self, url: str, number: int, head: Head) -> Steps[Download]:
        if not 200 <= head.status < 300:
            raise NoPage(
                "too_many_requests" if head.status == 429 else "url_not_accessible", f"it answered {head.status}"
            )
        content_type = head.headers.get("content-type", "")
        check_type(content_type)
        body = bytearray()
        while data := (yield from next_bytes(number)):
            body += data
            if len(body) > MAX_PAGE:
                raise too_large()
        return Download(url, content_type, head.headers.get("content-encoding", ""), bytes(body))


def _redirected(url: str, location: str) -> str:
    try:
        return page_url(location, base=url)
    except NoPage:
        raise NoPage("url_not_allowed", "it redirects to something that is not a plain HTTP or HTTPS URL") from None
