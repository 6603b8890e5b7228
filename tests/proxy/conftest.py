from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.proxy.driving import Mitmweb, settings
from toolbridge.proxy.views.content_views import WIDTH


@pytest.fixture(scope="module")
def shared_web(tmp_path_factory, authority, shared_upstream):
    text = f'intercept = ["localhost"]\n{settings(shared_upstream)}'
    trust = ["--set", f"ssl_verify_upstream_trusted_ca={authority.certificate}"]
    with Mitmweb(tmp_path_factory.mktemp("web"), authority, text, *trust) as running:
        yield running


@pytest.fixture
def web(shared_web, upstream):
    """A mitmweb with the addon, no flows and its first options."""
    shared_web.api.post("/clear").raise_for_status()
    yield shared_web
    shared_web.set(intercept=None, toolbridge_to=None, toolbridge_config="toolbridge.toml", toolbridge_view_width=WIDTH)
    shared_web.set(toolbridge_keep="128m", view_filter=None)
    assert "Traceback" not in shared_web.log


@pytest.fixture
def background(web):
    """Calls a function in another thread. Requests that a test leaves running are killed at its end."""
    with ThreadPoolExecutor() as pool:
        yield pool.submit
        web.api.post("/flows/kill")


@pytest.fixture
def start_web(tmp_path_factory, authority):
    with ExitStack() as stack:
        yield lambda *arguments: stack.enter_context(Mitmweb(tmp_path_factory.mktemp("web"), authority, *arguments))
