"""One HTTP call to a web server. Its failure is a NoPage, which fails one use of a tool and never the request."""

from urllib.parse import urlsplit

from toolbridge.exchange.calls.in_flight import InFlight
from toolbridge.exchange.commands import GetPage, Head, Steps, wait
from toolbridge.exchange.report import UpstreamCall
from toolbridge.model.pages import NoPage

PAGE = "page"  # what the report gives as the protocol of a call to a web server


def get_page(in_flight: InFlight, url: str, seconds: float) -> Steps[tuple[int, Head]]:
    """Ask for one URL, and wait for the head of its reply. Returns the call's number too, for the caller to drop."""
    number = in_flight.next_call_number
    record = UpstreamCall(urlsplit(url).netloc, PAGE, url.partition("?")[0], {}, b"", "GET")
    head = yield from in_flight.start_call(GetPage(number, url, seconds), record)
    if isinstance(head, NoPage):
        in_flight.drop(number, cancel=True)
        raise head
    assert isinstance(head, Head)
    return number, head


def next_bytes(number: int) -> Steps[bytes]:
    """The next bytes of a page's body, or none at its end."""
    given = yield from wait(number)
    if isinstance(given, NoPage):
        raise given
    return given if isinstance(given, bytes) else b""
