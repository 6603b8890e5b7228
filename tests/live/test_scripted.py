"""`check --live` against scripted upstreams that can do everything, or that each lack one ability."""

import json
import re
import tomllib
from types import SimpleNamespace

import pytest

from tests.cli.command import Toolbridge
from tests.config.account import HOUR, Account
from tests.live.models import able, except_for, has_image, holds, rejection
from tests.local.servers import free_port
from tests.support import requests, wire
from tests.support.bridge import KEY, route, upstream_table
from tests.support.script import Call, Text
from tests.support.upstream import Close, Response
from toolbridge.cli.live import check_live
from toolbridge.cli.setup import Problem, Setup
from toolbridge.config import routing

CHAT_NORMS = {"search": "not tried"}  # what is not "ok" even on an able Chat upstream
NEED_CALLS = dict.fromkeys(["parallel calls", "replayed reasoning", "long tool name", "patch"], "not tried")


@pytest.fixture
def live(tmp_path, monkeypatch, capsys):
    """Runs the check in this process, and returns its status with its JSON report or its text."""
    monkeypatch.setenv("UPSTREAM_KEY", KEY)

    def run(settings, as_json=True, to=None):
        file = tmp_path / "toolbridge.toml"
        file.write_text(settings)
        status = check_live(Setup.find(file, to, None), as_json)
        printed = capsys.readouterr().out
        return status, json.loads(printed) if as_json else printed

    return run


def not_ok(target):
    return {probe["probe"]: probe["result"] for probe in target["probes"] if probe["result"] != "ok"}


def remarks(target):
    return "\n".join(remark for probe in target["probes"] for remark in probe["remarks"])


def main_route(upstream, profile="chat", extra="", table=""):
    return upstream_table("main", upstream, profile, table) + route("main/model", extra=extra)


@pytest.mark.parametrize("profile", ["anthropic", "openai", "gemini"])
def test_an_able_model_passes_every_probe(live, upstream, profile):
    upstream.always(able)

    status, report = live(main_route(upstream, profile))

    [target] = report["targets"]
    assert (status, not_ok(target), len(target["probes"]), report["learned"]) == (0, {}, 9, [])
    assert sum(probe["input_tokens"] for probe in target["probes"]) == 20 * len(upstream.requests)
    assert all(probe["first_token_seconds"] is not None for probe in target["probes"])


def has_results(request):
    return bool(requests.results(request.json))


def as_markup(request):
    calls = [step for step in able(request) if isinstance(step, Call)]
    return Text(
        "".join(f"<tool_call>{json.dumps({'name': c.name, 'arguments': c.arguments})}</tool_call>" for c in calls)
    )


def unstreamed(request):
    return Response(wire.answer("chat", request.path, request.json | {"stream": False}, able(request)))


LACKS = {
    "nothing": (able, {}, "no hosted web search"),
    "rejects tools": (
        except_for(holds('"tools"'), rejection("this model does not support tools")),
        {"call and result": "server refused", **NEED_CALLS},
        "HTTP 400: this model does not support tools",
    ),
    "drops tools": (
        except_for(holds('"tools"'), Text("I cannot know.")),
        {"call and result": "model wrong", **NEED_CALLS},
        'it made no call. It wrote: "I cannot know."',
    ),
    "drops results": (
        except_for(has_results, Text("It is 20 degrees.")),
        {"call and result": "model wrong", **NEED_CALLS},
        "lacks the result",
    ),
    "gives wrong arguments": (
        except_for(holds('"tools"'), Call("get_weather", {"place": "here"})),
        {"call and result": "model wrong", **NEED_CALLS},
        "does not give the city",
    ),
    "writes calls as text": (
        except_for(lambda request: holds("Tokyo")(request) and not has_results(request), as_markup),
        {"parallel calls": "bridge helped"},
        "a call written as text became a call",
    ),
    "makes one call at a time": (
        except_for(holds("Tokyo"), Call("get_weather", {"city": "Paris"})),
        {"parallel calls": "model wrong"},
        "no call for Tokyo",
    ),
    "takes one result at a time": (
        except_for(lambda request: len(requests.results(request.json)) > 1, rejection("only single tool-calls")),
        {"parallel calls": "server refused"},
        "only single tool-calls",
    ),
    "does not reason": (
        except_for(holds("reasoning_effort"), Call("get_weather", {"city": "Paris"})),
        {"replayed reasoning": "not tried"},
        "no reasoning",
    ),
    "takes no reasoning back": (
        except_for(holds("I should look it up."), rejection("no thoughts, please")),
        {"replayed reasoning": "server refused"},
        "no thoughts, please",
    ),
    "takes only short names": (
        except_for(lambda request: any(len(name) > 40 for name in requests.tools(request.json)), rejection("too long")),
        {"long tool name": "server refused"},
        "too long",
    ),
    "writes no patch": (
        except_for(holds("apply_patch"), Call("apply_patch", {"input": "echo hello > hello.txt"})),
        {"patch": "model wrong"},
        "echo hello",
    ),
    "drops images": (except_for(has_image, Text("Red and blue.")), {"image": "model wrong"}, "images = false"),
    "rejects images": (
        except_for(has_image, rejection("image input is not supported")),
        {"image": "bridge helped"},
        "a line in place of the image",
    ),
    "drops schemas": (
        except_for(holds("seat_of_government"), Text("Paris.")),
        {"output schema": "model wrong"},
        "schema",
    ),
    "does not stream": (unstreamed, {"streamed turn": "bridge helped"}, "whole"),
    "says nothing": (except_for(has_image, Text("")), {"image": "model wrong"}, "asked again"),
    "breaks off": (except_for(has_image, Response([b": hm\n\n", Close()])), {"image": "failed"}, "main"),
}


@pytest.mark.parametrize("lack", LACKS)
def test_only_the_ability_that_an_upstream_lacks_is_blamed(live, upstream, lack):
    model, expected, cause = LACKS[lack]
    upstream.always(model)

    status, report = live(main_route(upstream))

    [target] = report["targets"]
    assert not_ok(target) == CHAT_NORMS | expected
    assert cause in remarks(target)
    assert status == ("call and result" in expected)


def test_a_server_that_drops_its_search_tool_is_not_passed(live, upstream):
    upstream.always(except_for(holds("Search the web"), Text("It is 12, I believe.")))

    [target] = live(main_route(upstream, "responses"))[1]["targets"]

    assert not_ok(target) == {"search": "model wrong"}


def test_a_model_that_cannot_be_reached_is_not_said_to_lack_tools(monkeypatch, capsys):
    monkeypatch.setenv("OLLAMA_HOST", f"127.0.0.1:{free_port()}")

    status = check_live(Setup(None, None, None, routing.load(None, "ollama/any")), as_json=False)

    assert status == 1
    assert capsys.readouterr().err.endswith("ollama/any gave no answer, so its tool calls could not be tried.\n")


def test_no_fallback_hides_a_target_or_a_search_target_that_is_down(live, upstream):
    upstream.always(able)
    stopped = SimpleNamespace(base_url=f"http://127.0.0.1:{free_port()}/v1")
    settings = upstream_table("down", stopped, "openai") + upstream_table("chat", upstream)
    settings += upstream_table("openai", upstream) + route("chat/model", "small")
    settings += route(["down/model", "chat/model"], extra='search = ["down/finder", "openai/finder"]')

    status, report = live(settings)

    working, down = report["targets"]
    assert (status, working["calls_tools"], down["calls_tools"]) == (1, True, False)
    assert not_ok(working) == {"search by down/finder": "failed"}
    assert working["probes"][-1]["probe"] == "search by openai/finder"
    assert [probe["result"] for probe in down["probes"]] == ["failed"] + ["not tried"] * 9


@pytest.mark.parametrize(
    ("answer", "result"),
    [
        (Response({"results": [{"url": "https://mitmproxy.example/", "title": "mitmproxy", "content": "12"}]}), "ok"),
        (Response({"results": []}), "failed"),
        (Response(b"Forbidden", 403), "failed"),
    ],
)
def test_a_search_by_an_engine_passes_only_with_a_source(live, upstream, start_upstream, answer, result):
    engine = start_upstream()
    engine.always(answer)
    upstream.always(able)

    _, report = live(
        f'[upstreams.searxng]\nbase_url = "{engine.url}"' + main_route(upstream, extra='search = "searxng"')
    )

    search = report["targets"][0]["probes"][-1]
    assert (search["probe"], search["result"], len(engine.requests)) == ("search by searxng", result, 1)


@pytest.mark.parametrize(
    ("description", "said"),
    [(Text("Green and yellow."), "another model's description"), (rejection("no"), "main/eyes, the route's `vision`")],
)
def test_it_says_whether_vision_stood_in_for_the_image(live, upstream, description, said):
    upstream.always(except_for(has_image, description))

    _, report = live(main_route(upstream, table="models.model.images = false", extra='vision = "main/eyes"'))

    [target] = report["targets"]
    assert not_ok(target) == CHAT_NORMS | {"image": "bridge helped"}
    assert said in remarks(target)


def test_an_expired_login_is_refreshed_and_saved(live, upstream, tmp_path, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(tmp_path))
    account = Account(tmp_path / "auth.json", upstream)
    account.log_in(-HOUR)

    _, report = live(Account.settings(upstream))

    assert account.saved["tokens"]["refresh_token"] == "refresh-1"
    assert 'It wrote: "Hello."' in remarks(report["targets"][0])


def test_a_rejected_key_is_named_although_the_next_one_works(live, upstream, monkeypatch):
    monkeypatch.setenv("OLD_KEY", "sk-an-old-key")
    upstream.always(except_for(lambda request: "old" in request.headers["authorization"], rejection("bad key", 401)))

    status, report = live(main_route(upstream).replace('"UPSTREAM_KEY"', '["OLD_KEY", "UPSTREAM_KEY"]'))

    assert status == 0
    assert "main/model with OLD_KEY failed: bad key" in remarks(report["targets"][0])


def test_the_settings_that_it_prints_work_as_pasted(live, upstream):
    upstream.always(except_for(has_image, rejection("image input is not supported")))

    _, printed = live(main_route(upstream), as_json=False)
    pasted = printed[printed.index("# The bridge learned") :]
    upstream.requests.clear()
    _, report = live(main_route(upstream, table=pasted))

    assert tomllib.loads(pasted) == {"models": {"model": {"images": False}}}
    assert report["learned"] == []
    assert not any(map(has_image, upstream.requests))


@pytest.mark.parametrize("as_json", [True, False])
def test_no_key_query_or_escape_that_a_server_repeats_is_printed(live, upstream, as_json):
    def echo(request):
        return f"{request.headers['authorization']} at {upstream.url}{request.path}, for code hunter2-hunter2 \x1b[2J"

    upstream.enqueue(lambda request: Text(echo(request)))
    upstream.always(lambda request: rejection(echo(request)))
    server = SimpleNamespace(base_url=f"{upstream.base_url}?code=hunter2-hunter2&v=1")

    printed = str(live(main_route(server), as_json)[1])

    assert "Bearer [redacted]" in printed
    assert not re.search(f"{KEY}|hunter2|v=1|\x1b", printed)


def test_only_the_target_of_the_option_is_checked_and_a_route_with_no_model_is_not(live, upstream):
    upstream.always(able)
    table = upstream_table("chat", upstream)

    _, report = live(table + route("chat/other", "other"), to="chat/chosen")

    assert [target["target"] for target in report["targets"]] == ["chat/chosen"]
    with pytest.raises(Problem, match="no route names a model"):
        live(table + route("chat"))


def test_the_command_shows_progress_and_a_table_and_heeds_the_proxy_variables(tmp_path, upstream):
    upstream.always(able)
    toolbridge = Toolbridge(tmp_path)
    toolbridge.configure(main_route(SimpleNamespace(base_url="http://model.test/v1")))

    done = toolbridge("check", "--live", env={"HTTP_PROXY": upstream.url})

    assert done.returncode == 0, done.stdout + done.stderr
    assert "Asking main/model: parallel calls" in done.stderr
    assert re.search(r"call and result +ok +\d\.\d\d s +40 +20\n", done.stdout)
    assert upstream.requests[0].path == "http://model.test/v1/chat/completions"
