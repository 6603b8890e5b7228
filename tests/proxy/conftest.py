from contextlib import ExitStack

import pytest

from tests.proxy.driving import Mitmweb, settings
from toolbridge.proxy.views.content_views import WIDTH


@pytest.fixture(scope="module")
def shared_web(tmp_path_factory, authority, shared_upstream):
    with Mitmweb(tmp_path_factory.mktemp("web"), authority, settings(shared_upstream)) as running:
        yield running


@pytest.fixture
def web(shared_web, upstream):
    """A mitmweb with the addon, no flows and its first options."""
    shared_web.api.post("/clear").raise_for_status()
    yield shared_web
    shared_web.set(intercept=None, toolbridge_to=None, toolbridge_config="toolbridge.toml", toolbridge_view_width=WIDTH)
    assert "Traceback" not in shared_web.log


@pytest.fixture
def start_web(tmp_path_factory, authority):
    with ExitStack() as stack:
        yield lambda *arguments: stack.enter_context(Mitmweb(tmp_path_factory.mktemp("web"), authority, *arguments))
