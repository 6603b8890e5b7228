import pytest

from tests import offline
from tests.support.bridge import route
from tests.support.upstream import Response
from toolbridge.cli.preflight import Needs, Preflight
from toolbridge.cli.setup import Problem


def test_the_advice_for_a_small_window_allows_for_a_model_that_takes_no_more(upstream):
    upstream.facts["/props"] = Response({"default_generation_settings": {"n_ctx": 8192}})
    settings = f'[upstreams.llamacpp]\nbase_url = "{upstream.base_url}"\n' + route("llamacpp/small")
    targets = offline.router(settings).targets()

    with pytest.raises(Problem, match=r"window of 8192 .* --ctx-size 32768 .* then choose another"):
        Preflight(targets, asks_remote=False).check(targets, Needs(tokens=12_000))
