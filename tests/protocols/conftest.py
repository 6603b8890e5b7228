import pytest

from tests.protocols.hearing import hear
from tests.support.wire import PROTOCOLS


@pytest.fixture(params=PROTOCOLS)
def client(request):
    return request.param


@pytest.fixture(params=PROTOCOLS, ids="from-{}".format)
def provider(request):
    """The upstream's protocol."""
    return request.param


@pytest.fixture(params=[True, False], ids=["streamed", "json"])
def stream(request):
    return request.param


@pytest.fixture
def heard(request, client, stream):
    """`heard(*frames)` is what each client, streaming or not, makes of a stream from the module's `UPSTREAM`."""
    return lambda *frames, **options: hear(client, request.module.UPSTREAM, list(frames), stream=stream, **options)
